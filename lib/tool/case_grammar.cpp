#include "tool/case_grammar.hpp"

#include <algorithm>
#include <map>

#include "core/rules.hpp"
#include "core/text.hpp"
#include "tool/spelling.hpp"

namespace cudnnkit::detail {
namespace {

using Words = std::vector<std::string>;

struct Grammar {
  const char* name;
  const char* inputs;
  const char* result;
  const char* required;
  const char* optional;
  const char* example;
};

constexpr const char* conv_keys = "y,pad,pad.post,stride,dilation,groups,flip";
constexpr const char* pool_keys = "y,stride,pad,pad.post,dilation,mode,rounding";
constexpr const char* conv_example = "x=1x3x8x8 w=4x3x3x3";
constexpr const char* softmax_example = "x=8x10 axis=1";
constexpr const char* common_keys =
    "dtype,layout,then,alpha,beta,precision,intermediates,sizes,workspace,deterministic,forbid,"
    "refuse,allow,ban,pin,launching,self_check";

constexpr const char* attention_keys =
    "v,causal,window,band,soft_cap,alibi,sinks,bias,mask,lengths,pages,offsets,key_offsets,dropout";
constexpr const char* attention_example = "q=1x2x16x8 k=1x2x16x8";
constexpr const char* norm_tensors = "x,scale,bias";
constexpr const char* norm_backward_tensors = "dy,x,scale,mean,inverse_variance,dscale,dbias";

// In the order of CaseKind, and then of NormMode. `inputs` has every tensor but the first result.
constexpr Grammar grammars[] = {
    {"matmul", "a,b,scales,zero_points", "c", "a,b", "c,block,zero_points", "a=2x3 b=3x4"},
    {"conv", "x,w", "y", "x,w", conv_keys, conv_example},
    {"dgrad", "y,w", "x", "x,w", conv_keys, conv_example},
    {"wgrad", "x,y", "w", "x,w", conv_keys, conv_example},
    {"pointwise", "x", "y", "x,then", "y", "x=2x8 then=relu"},
    {"reduce", "x", "y", "x,axes", "y,mode", "x=2x3x8x8 axes=0x2x3"},
    {"pool", "x", "y", "x,window", pool_keys, "x=1x3x8x8 window=2"},
    {"pool_backward", "x,y", "dx", "x,window", pool_keys, "x=1x3x8x8 window=2"},
    {"softmax", "x", "y", "x", "y,axis", softmax_example},
    {"log_softmax", "x", "y", "x", "y,axis", softmax_example},
    {"softmax_backward", "dy,y", "x", "x", "y,axis", softmax_example},
    {"log_softmax_backward", "dy,y", "x", "x", "y,axis", softmax_example},
    {"cast", "x", "y", "x,to", "y", "x=2x8 to=f16"},
    {"reshape", "x", "y", "x,y", "y", "x=2x8 y=4x4"},
    {"transpose", "x", "y", "x", "y,order", "x=2x3x4 order=2x0x1"},
    {"slice", "x", "y", "x,end", "y,axis,begin,step", "x=2x8 begin=1 end=7 step=2"},
    {"conv_transpose", "x,w", "y", "x,w", "y,pad,pad.post,stride,dilation,groups,flip,extra",
     "x=1x4x8x8 w=4x3x3x3 stride=2"},
    {"max_pool_indices", "x", "y", "x,window", pool_keys, "x=1x3x8x8 window=2"},
    {"argmax", "x", "y", "x", "y,axis", softmax_example},
    {"argmin", "x", "y", "x", "y,axis", softmax_example},
    {"dropout", "x,seed", "y", "x", "y,p", "x=8x10 p=0.1"},
    {"concat", "x,other", "y", "x,other", "y,axis", "x=2x8 other=2x3"},
    {"pad", "x", "y", "x", "y,before,after,value", "x=2x8 before=0x1"},
    {"gather", "x,indices", "y", "x,indices", "y,axis,out_of_range", "x=100x8 indices=2x5"},
    {"gather_backward", "y,indices", "dx", "x,indices", "y,axis,out_of_range",
     "x=100x8 indices=2x5"},
    {"write_slice", "x,slice,position", "y", "x,slice", "y,axis,position,out_of_range",
     "x=2x8 slice=2x3 position=4"},
    {"resize", "x", "y", "x", "y,size,factors,mode,coordinates,nearest", "x=1x3x8x8 size=16x16"},
    {"quantize", "x,scales", "y", "x,block,to", "y", "x=8x64 block=32 to=int4"},
    {"grouped_matmul", "a,b,starts", "c", "a,b", "c", "a=64x16 b=4x16x8"},
    {"grouped_matmul_backward", "a,c,starts", "b", "a,b", "c", "a=64x16 b=4x16x8"},
    {"attention", "q,k,v,bias,mask,lengths,seed,slopes,table", "o", "q,k", attention_keys,
     attention_example},
    {"attention_backward",
     "q,k,v,o,d_o,statistics,bias,mask,lengths,seed,slopes,dk,dv,dbias,dsinks", "dq", "q,k",
     attention_keys, attention_example},
    {"layer_norm", norm_tensors, "y", "x", "y,axes,epsilon", "x=8x64"},
    {"rms_norm", "x,scale", "y", "x", "y,axes,epsilon", "x=8x64"},
    {"instance_norm", norm_tensors, "y", "x", "y,epsilon", "x=2x4x8x8"},
    {"batch_norm", "x,scale,bias,mean,variance", "y", "x", "y,training,epsilon", "x=2x4x8x8"},
    {"group_norm", norm_tensors, "y", "x,groups", "y,epsilon", "x=2x4x8x8 groups=2"},
    {"layer_norm_backward", norm_backward_tensors, "dx", "x", "axes,epsilon", "x=8x64"},
    {"rms_norm_backward", norm_backward_tensors, "dx", "x", "axes,epsilon", "x=8x64"},
    {"instance_norm_backward", norm_backward_tensors, "dx", "x", "epsilon", "x=2x4x8x8"},
    {"batch_norm_backward", norm_backward_tensors, "dx", "x", "training,epsilon", "x=2x4x8x8"},
    {"group_norm_backward", norm_backward_tensors, "dx", "x,groups", "epsilon",
     "x=2x4x8x8 groups=2"},

};

Words words(std::string_view list) { return read_list("", list); }

bool contains(const Words& words, const std::string& word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

Words keys_of(const Grammar& grammar) {
  Words keys;
  for (std::string& key : words(cat(grammar.required, ",", grammar.optional, ",", common_keys))) {
    if (!contains(keys, key)) keys.push_back(std::move(key));
  }
  return keys;
}

// In the order of EpilogueOp::Kind after `pointwise`, then of PointwiseMode.
Words epilogue_names() {
  Words names{"bias", "scale", "scalar"};
  const Words& modes = names_of(PointwiseMode{});
  names.insert(names.end(), modes.begin(), modes.end());
  return names;
}

// `number` is what follows the @ in an item such as sub@2.
std::size_t position_of(const EpilogueOp& op, const std::string& item, const std::string& number) {
  const std::size_t count = op.kind == EpilogueOp::Kind::pointwise ? operand_count(op.mode) : 1;
  const std::int64_t position = read_integer("then", trimmed(number));
  if (position < 1 || position > static_cast<std::int64_t>(count)) {
    invalid("then: the running value cannot be operand ", position, " of ", item, ". Write ",
            count == 1 ? cat(item, " alone") : cat(item, "@1 to ", item, "@", count), ".");
  }
  return static_cast<std::size_t>(position - 1);
}

// An operand gets a number if its name is among `taken`, or is used again.
std::vector<EpilogueOp> epilogue_of(const Words& items, const Words& taken) {
  constexpr auto specials = static_cast<std::size_t>(EpilogueOp::Kind::scalar);
  const Words names = epilogue_names();
  std::map<std::string, int> uses;
  for (const std::string& name : taken) uses[name] = 1;
  const auto fresh = [&](const std::string& stem) {
    const int use = ++uses[stem];
    return use == 1 ? stem : cat(stem, "_", use);
  };
  std::vector<EpilogueOp> epilogue;
  for (const std::string& whole : items) {
    const std::size_t at = whole.find('@');
    const std::string item(usual_word(trimmed(std::string_view(whole).substr(0, at))));
    const std::size_t index = choose("then", item, names);
    EpilogueOp& op = epilogue.emplace_back();
    if (index < specials) {
      op.kind = static_cast<EpilogueOp::Kind>(index + 1);
    } else {
      op.mode = static_cast<PointwiseMode>(index - specials);
    }
    if (index < specials || operand_count(op.mode) > 1) op.operands.push_back(fresh(item));
    if (op.mode == PointwiseMode::select) op.operands.push_back(fresh("condition"));
    if (at != std::string::npos) op.position = position_of(op, item, whole.substr(at + 1));
  }
  return epilogue;
}

void check_tensor_key(const Grammar& grammar, const Words& tensors, const std::string& key) {
  const std::string tensor = key.substr(0, key.find('.'));
  const std::string property = key.substr(tensor.size() + 1);
  if (!contains(tensors, tensor)) {
    invalid(shown(key), ": this ", grammar.name, " has no tensor ", shown(tensor),
            ". Its tensors are ", join(tensors), ".");
  }
  const Words properties{"layout", "strides", "offset", "dtype", "constant"};
  if (!contains(properties, property)) {
    invalid(shown(key), " is not a property of a tensor. ", suggestion(property, properties));
  }
  if (tensor == grammar.result && property == "constant") {
    invalid(key, ": ", tensor, " is the result, and only an input can be constant.");
  }
}

[[noreturn]] void refuse_key(const Grammar& grammar, const std::string& key) {
  const Words keys = keys_of(grammar);
  if (contains(epilogue_names(), key)) {
    invalid(shown(key), " is not a key. Did you mean then=", key, "?");
  }
  for (const Grammar& other : grammars) {
    if (!contains(keys_of(other), key)) continue;
    invalid(shown(key), " is a key of ", other.name, ", and does not apply to ", grammar.name,
            ", whose keys are ", join(keys), ".");
  }
  invalid(shown(key), " is not a key of ", grammar.name, ". ", suggestion(key, keys));
}

}  // namespace

Outline outline_of(Fields& fields) {
  Words operations;
  for (const Grammar& grammar : grammars) operations.emplace_back(grammar.name);
  const std::size_t index = choose("operation", fields.operation(), operations);
  const Grammar& grammar = grammars[index];
  Words tensors = words(cat(grammar.inputs, ",", grammar.result));
  Outline outline{static_cast<CaseKind>(index), grammar.result,
                  epilogue_of(fields.list("then"), tensors)};
  if (constexpr auto first_norm = static_cast<std::size_t>(CaseKind::norm); index >= first_norm) {
    constexpr auto modes = static_cast<std::size_t>(NormMode::group) + 1;
    outline.kind = index - first_norm < modes ? CaseKind::norm : CaseKind::norm_backward;
    outline.norm = static_cast<NormMode>((index - first_norm) % modes);
  }
  for (const EpilogueOp& item : outline.epilogue) {
    if (item.kind == EpilogueOp::Kind::scalar) continue;
    tensors.insert(tensors.end(), item.operands.begin(), item.operands.end());
  }
  const Words keys = keys_of(grammar);
  for (const std::string& key : fields.keys()) {
    if (contains(keys, key)) continue;
    if (key.find('.') == std::string::npos || key.rfind("pad", 0) == 0) refuse_key(grammar, key);
    check_tensor_key(grammar, tensors, key);
  }
  for (const std::string& key : words(grammar.required)) {
    if (fields.has(key)) continue;
    invalid(grammar.name, " needs ", key, "=, as in: ", grammar.name, " ", grammar.example);
  }
  return outline;
}

}  // namespace cudnnkit::detail
