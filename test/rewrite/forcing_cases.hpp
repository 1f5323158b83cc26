#pragma once

#include <vector>

namespace cudnnkit::test {

// A case line for which some route has the rewrite.
struct Forcing {
  const char* rewrite;
  const char* line;
  int least_major = 6;  // Of the compute capability of the cards on which it does.
};

inline std::vector<Forcing> forcing_cases() {
  return {
      {"skip empty", "conv x=0x3x5x5 w=2x3x3x3"},
      {"skip empty", "matmul a=3x0 b=0x4 then=bias,sigmoid"},
      {"skip empty", "wgrad x=0x3x5x5 w=2x3x3x3"},
      {"rank 3", "matmul a=2x3x5x7 b=2x3x7x4"},
      {"fold batch", "matmul a=6x5x7 b=7x4 then=bias"},
      {"flatten batch", "matmul a=2x1x5x7 b=1x3x7x4"},
      {"multiply once", "matmul a=3x5x7 b=7x4 a.strides=0x7x1 then=relu"},
      {"lift to 2-D", "dgrad x=2x4x11 w=6x4x3 stride=2"},
      {"repack filter", "conv x=2x3x6x6 w=4x3x3x3 w.layout=hwio w.constant=1"},
      {"repack filter", "dgrad x=2x3x6x6 w=4x3x3x3 w.layout=iohw"},
      {"repack filter", "wgrad x=2x3x6x6 w=4x3x3x3 w.layout=hwio"},
      {"split fusion", "conv x=2x4x8x8 w=8x4x3x3 then=bias,relu,gelu"},
      {"alpha and beta", "conv x=2x4x8x8 w=8x4x3x3 alpha=0.5 beta=2"},
      {"alpha and beta", "wgrad x=2x4x8x8 w=8x4x3x3 beta=1"},
      {"matmul as convolution", "matmul a=3x9x17 b=3x17x5 b.layout=transposed"},
      {"matmul as convolution", "matmul a=9x17 b=17x5 a.strides=20x1 b.strides=8x1"},
      {"matmul as convolution", "matmul a=9x17 b=3x17x5 a.layout=transposed"},
      {"change layout", "matmul a=9x17 b=17x5 a.strides=40x2 b.strides=1x0"},
      {"change layout", "conv x=2x3x8x8 w=5x3x3x3 dtype=f16 x.offset=1"},
      {"widen", "wgrad x=2x3x8x8 w=5x3x3x3 dtype=bf16 w.dtype=f32"},
      {"widen bytes", "dgrad x=2x3x8x8 w=5x3x3x3 y.dtype=fp8_e5m2 w.dtype=fp8_e5m2"},
      {"pad explicitly", "conv x=2x4x8x8 w=4x4x3x3 pad=0 pad.post=1"},
      {"pad explicitly", "dgrad x=2x4x8x8 w=4x4x3x3 pad=2x0 pad.post=0x1"},
      {"pad explicitly", "wgrad x=2x4x8x8 w=4x4x3x3 pad=1 pad.post=0 stride=2"},
      {"order epilogue", "conv x=2x16x8x8 w=16x16x3x3 dtype=f16 layout=nhwc then=bias,add,relu"},
      {"order epilogue", "conv x=2x16x8x8 w=16x16x3x3 dtype=f16 layout=nhwc then=relu"},
      {"order epilogue",
       "conv x=2x16x8x8 w=16x16x1x1 dtype=f16 then=bias bias.dtype=f32 intermediates=narrow"},
      {"matmul as convolution",
       "matmul a=32x16 b=16x24 b.layout=transposed dtype=f16 then=bias,add"},
      {"pad channels",
       "conv x=2x3x40x40 w=64x3x7x7 stride=2 pad=3 dtype=f16 layout=nhwc then=bias,relu"},
      {"unfold", "conv x=2x3x32x32 w=16x3x8x8 stride=8 dtype=bf16 then=bias intermediates=narrow"},
      {"unfold", "conv x=2x3x21x20 w=16x3x7x7 stride=2 pad=3 dtype=f16 layout=nhwc"},
      {"unfold", "wgrad x=2x3x20x20 w=16x3x5x5 stride=2 pad=2"},
      {"pad groups",
       "conv x=2x48x9x9 w=48x24x3x3 groups=2 dtype=f16 then=bias,add,silu intermediates=narrow", 8},
      {"pad groups", "dgrad x=2x18x5x6x7 w=24x6x3x3x3 groups=3 stride=2 dtype=bf16 layout=nhwc", 8},
      {"pad groups", "conv x=2x96x5x5 w=96x48x3x3 groups=2 dtype=f16", 8},
      {"pad groups", "wgrad x=2x32x9x9 w=24x16x3x3 groups=2 pad=1 dtype=f16", 8},
      {"fused matmul", "matmul a=37x72 b=72x21 b.layout=transposed dtype=f16 then=bias,gelu", 7},
      {"fused matmul", "conv x=2x16x4x6 w=24x16x1x1 dtype=f16 then=add,swish", 7},
      {"few rows", "matmul a=3x264 b=264x37 b.layout=transposed dtype=f16"},
      {"few rows", "matmul a=1x4104 b=4104x48 b.layout=transposed dtype=f16 then=bias,relu"},
      {"few rows", "matmul a=8x64 b=64x24 dtype=bf16 c.dtype=f32", 8},
      {"direct convolution",
       "conv x=2x16x9x29 w=16x1x7x7 groups=16 pad=3 layout=nhwc dtype=f16 then=bias"},
      {"pad matrices", "matmul a=33x21 b=21x13 dtype=f16 then=bias intermediates=narrow", 8},
      {"direct convolution", "conv x=2x12x9x9 w=12x1x3x3 groups=12 pad=1 then=bias,silu"},
      {"direct convolution", "dgrad x=2x8x5x9x9 w=8x2x3x3x3 groups=4 stride=2 dtype=f16"},
      {"direct convolution", "wgrad x=2x16x9x9 w=16x1x3x3 groups=16 layout=nhwc dtype=f16"},
      {"direct convolution", "conv x=2x4x3x200 w=4x1x2x77 groups=4 pad=0x38 flip=1 dtype=f16"},
      {"direct convolution", "dgrad x=2x4x200 w=4x2x101 groups=2 pad=9 stride=3"},
      {"direct convolution", "wgrad x=2x8x3x300 w=8x1x2x70 groups=8 dilation=2 layout=nhwc"},
      {"direct convolution", "dgrad x=2x1x9x9 w=16x1x3x3 layout=nhwc"},
      {"cuBLASLt", "matmul a=3x9x17 b=3x17x5 then=bias,tanh"},
      {"cuBLASLt", "matmul a=9x17 b=17x5 dtype=f16"},
      {"convolution as matmul", "dgrad x=2x12x5x5 w=7x12x1x1"},
      {"convolution as matmul", "conv x=2x10x4x5 w=7x10x1x1 dtype=f16 then=bias"},
      {"convolution as matmul", "conv x=3x16x4x6 w=7x16x1x1 dtype=f16 then=bias,relu"},
      {"convolution as matmul", "dgrad x=3x16x4x6 w=7x16x1x1 dtype=bf16"},
      {"convolution as matmul", "dgrad x=2x10x3x5 w=6x10x1x1 dtype=bf16 layout=nhwc"},
      {"fold patches", "dgrad x=2x3x12x10 w=16x3x4x2 stride=4x2"},
      {"fold patches", "dgrad x=2x3x14x21 w=16x3x7x7 stride=7 dtype=f16 layout=nhwc"},
      {"fold patches", "dgrad x=2x3x4x6x8 w=8x3x2x3x4 stride=2x3x4 dtype=bf16 w.layout=nhwc"},
      {"fold patches", "dgrad x=3x1x40 w=8x1x5 stride=5 x.offset=1"},
      {"repair groups", "conv x=2x32x9x9 w=32x8x3x3 groups=4 dtype=f16 layout=nhwc", 8},
      {"find maxima once", "pool_backward x=2x3x9x9 window=3 stride=2"},
      {"round result", "wgrad x=2x8x8x8 w=8x8x3x3 dtype=f16 w.dtype=f32 intermediates=narrow"},
      {"tf32x3", "matmul a=160x192 b=192x176 precision=tf32x3", 8},
      {"scale to f16", "matmul a=160x192 b=192x176 precision=tf32x3 then=bias,relu", 7},
      {"split depth", "matmul a=5x512 b=512x12"},
      {"split long sum", "conv x=1x40000x2x2 w=3x40000x2x2"},
      {"stage reduction", "reduce x=32x3x24x24 axes=0x2x3 mode=mean"},
  };
}

}  // namespace cudnnkit::test
