#include <cmath>
#include <cudnnkit/backend.hpp>

#include "check/random.hpp"
#include "core/rules.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "generator/random_graph.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {

namespace {

using namespace backend;
using Mode = PointwiseMode;

// A chain of operations, in which a result may also be stored or read again later. Draw at most
// once in the arguments of any one call, since compilers evaluate them in different orders.
class Chain {
 public:
  explicit Chain(std::uint64_t seed)
      : random_(seed),
        type_(random_.pick({f16, f16, f16, bf16, f32, f32, f64})),
        tidy_(random_.chance(0.6)) {}

  RandomProblem build() {
    const auto first =
        random_.pick({&Chain::start_matrices, &Chain::start_matrices, &Chain::start_images,
                      &Chain::start_images, &Chain::start_attention});
    (this->*first)();
    Policy policy;
    if (random_.chance(0.3)) policy.precision(Precision::tf32);
    if (random_.chance(0.2)) policy.determinism(Determinism::required);
    return {graph_of(OperationGraphBuilder(DeviceProfile::named("a100")).add(operations_).build()),
            policy, operations_};
  }

 private:
  using Step = Tensor (Chain::*)(const Tensor&);

  std::int64_t size() {
    return tidy_ ? random_.pick({8, 16, 24, 32, 64}) : random_.pick({1, 2, 3, 7, 8, 16, 19});
  }

  TensorBuilder describe(const Dims& dims, DataType type) {
    return TensorBuilder(cat("t", ++tensors_), type, dims).layout(layout_);
  }

  Tensor input(const Dims& dims) { return describe(dims, type_).build(); }
  Tensor wide(const Dims& dims) { return describe(dims, compute_type(type_)).build(); }

  // In memory if it is the last, and otherwise mostly virtual.
  Tensor result(const Dims& dims) {
    if (left_ == 0 || random_.chance(0.1)) return random_.chance(0.85) ? input(dims) : wide(dims);
    return describe(dims, random_.chance(0.75) ? compute_type(type_) : type_)
        .make_virtual()
        .build();
  }

  template <class Builder>
  Tensor add(const Builder& builder) {
    return operations_.emplace_back(builder.build()).outputs()[0];
  }

  // A product's operands have one type.
  Tensor in_data_type(const Tensor& x) {
    if (x.type() == type_) return x;
    return add(
        PointwiseBuilder(Mode::identity, {x}, describe(x.dims(), type_).make_virtual().build()));
  }

  Tensor second_operand(const Dims& dims) {
    for (const Tensor& earlier : results_) {
      if (earlier.dims() == dims && random_.chance(0.1)) return earlier;
    }
    Dims part = filled(dims.size(), 1);
    if (random_.chance(0.2)) {
      TensorBuilder number = describe(part, compute_type(type_));
      return (random_.chance(0.5) ? number.by_value() : number.fixed(0.75)).build();
    }
    const std::size_t axis = random_.chance(0.15) ? random_.between(0, dims.size() - 1)
                             : dims.size() == 3   ? 2
                                                  : 1;
    part[axis] = dims[axis];
    if (random_.chance(0.4)) part = dims;
    return random_.chance(0.8) ? input(part) : wide(part);
  }

  Tensor pointwise(const Tensor& x) {
    const Mode mode = random_.pick({Mode::add, Mode::add, Mode::mul, Mode::sub, Mode::max,
                                    Mode::relu, Mode::relu, Mode::gelu, Mode::tanh, Mode::sigmoid,
                                    Mode::abs, Mode::swish, Mode::relu_backward});
    std::vector<Tensor> operands{x};
    if (operand_count(mode) == 2)
      operands.push_back(mode == Mode::relu_backward ? input(x.dims()) : second_operand(x.dims()));
    if (operands.back().dims() == x.dims() && random_.chance(0.15))
      std::swap(operands.front(), operands.back());
    return add(PointwiseBuilder(mode, operands, result(x.dims())));
  }

  Tensor reduce(const Tensor& x) {
    Dims dims = x.dims();
    const bool per_channel = random_.chance(0.5);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (per_channel ? axis != 1 : random_.chance(0.5)) dims[axis] = 1;
    }
    const ReduceMode mode = random_.pick({ReduceMode::sum, ReduceMode::mean, ReduceMode::max,
                                          ReduceMode::abs_max, ReduceMode::norm2});
    return add(ReduceBuilder(mode, x, wide(dims)));
  }

  Tensor matmul(const Tensor& x) {
    const Tensor a = in_data_type(x);
    const Dims dims{a.dims()[0], a.dims()[1], size()};
    const std::int64_t batch = random_.chance(0.3) ? 1 : dims[0];
    TensorBuilder b = describe({batch, a.dims()[2], dims[2]}, type_);
    if (random_.chance(0.3)) b.layout(transposed);
    return add(MatmulBuilder(a, b.build(), result(dims)));
  }

  Tensor conv(const Tensor& given) {
    const Tensor x = in_data_type(given);
    const std::int64_t window = random_.pick({1, 3});
    const Conv conv = Conv{}.padding(window / 2);
    Dims dims = x.dims();
    dims[1] = size();
    const bool forward = random_.chance(0.7);
    const Tensor w =
        input({forward ? dims[1] : x.dims()[1], forward ? x.dims()[1] : dims[1], window, window});
    const Tensor y = result(dims);
    return add(forward ? ConvBuilder::forward(x, w, y, conv) : ConvBuilder::dgrad(x, w, y, conv));
  }

  Tensor pool(const Tensor& x) {
    const Pool pool =
        Pool(random_.pick({PoolMode::max, PoolMode::average}), 3).stride(2).padding(1);
    return add(
        PoolBuilder::forward(x, result(resolve_pool("pool", {"x", x.dims()}, pool).y), pool));
  }

  Tensor concat(const Tensor& x) {
    const Tensor other = input(x.dims());
    Dims dims = x.dims();
    dims[1] *= 2;
    return add(ConcatBuilder({x, other}, 1, result(dims)));
  }

  Tensor norm(const Tensor& x) {
    const bool matrices = x.dims().size() == 3;
    const NormMode mode = matrices ? random_.pick({NormMode::layer, NormMode::rms})
                                   : random_.pick({NormMode::batch, NormMode::instance});
    Dims parameters = filled(x.dims().size(), 1);
    parameters[matrices ? 2 : 1] = x.dims()[matrices ? 2 : 1];
    Dims statistics = matrices ? x.dims() : parameters;
    statistics[2] = 1;
    if (mode == NormMode::instance) statistics[0] = x.dims()[0];
    NormBuilder builder = NormBuilder::training(mode, x, result(x.dims())).epsilon(0.01);
    builder.scale(matrices ? input(parameters) : wide(parameters));
    builder.inverse_variance(wide(statistics));
    if (mode != NormMode::rms) {
      builder.bias(matrices ? input(parameters) : wide(parameters));
      builder.mean(wide(statistics));
    }
    return add(builder);
  }

  void grow(Tensor x, Step product, std::initializer_list<Step> rare) {
    left_ = random_.pick({1, 2, 2, 3, 3, 4, 5});
    Step step = random_.chance(0.7) ? product : random_.pick(rare);
    while (left_-- > 0) {
      x = (this->*step)(x);
      step = random_.chance(0.8)   ? &Chain::pointwise
             : random_.chance(0.3) ? product
                                   : random_.pick(rare);
      if (left_ == 1 && random_.chance(0.15)) step = &Chain::reduce;
      results_.push_back(x);
    }
  }

  void start_matrices() {
    grow(input({random_.pick({1, 1, 2, 3}), size(), size()}), &Chain::matmul,
         {&Chain::pointwise, &Chain::norm, &Chain::concat});
  }

  void start_images() {
    if (random_.chance(0.7)) layout_ = channels_last;
    grow(input({random_.pick({1, 2, 3}), size(), random_.pick({4, 5, 8}), random_.pick({4, 7, 8})}),
         &Chain::conv, {&Chain::pointwise, &Chain::norm, &Chain::pool, &Chain::concat});
  }

  void start_attention() {
    const std::int64_t heads = random_.pick({1, 2});
    const Dims k{random_.pick({1, 2}), heads, random_.pick({64, 77, 128}), size()};
    const Dims q{k[0], heads * random_.pick({1, 1, 2}), random_.pick({1, 16, 33, 64}), k[3]};
    const std::vector<Tensor> t{input(q), input(k), input(k), input(q),
                                wide({q[0], q[1], q[2], 1})};
    AttentionBuilder builder =
        random_.chance(0.6) ? AttentionBuilder::forward(t[0], t[1], t[2], t[3]).statistics(t[4])
                            : AttentionBuilder::backward(t[0], t[1], t[2], t[3], t[4],
                                                         {input(q), input(q), input(k), input(k)});
    if (random_.chance(0.6)) {
      builder.causal(random_.pick({Corner::top_left, Corner::bottom_right}));
      if (random_.chance(0.3)) builder.window(random_.pick({1, 9, 40}));
    }
    if (random_.chance(0.3))
      builder.bias(input({random_.pick<std::int64_t>({1, q[0]}),
                          random_.pick<std::int64_t>({1, q[1]}), q[2], k[2]}));
    operations_ = builder.build();
  }

  Random random_;
  DataType type_;
  // Whether its sizes suit cuDNN's fusion engines.
  bool tidy_;
  Layout layout_;
  int tensors_ = 0;
  int left_ = 0;  // How many operations follow the current one.
  std::vector<Operation> operations_;
  std::vector<Tensor> results_;
};

}  // namespace

RandomProblem random_builders_problem(std::uint64_t seed) {
  return Random(seed, 1).chance(0.3) ? random_pattern_problem(seed) : Chain(seed).build();
}

}  // namespace cudnnkit::detail
