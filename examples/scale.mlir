func.func @scale(%x: tensor<2x3xf32>, %by: f32) -> tensor<2x3xf32> {
  %all = tensor.splat %by : tensor<2x3xf32>
  %scaled = arith.mulf %x, %all : tensor<2x3xf32>
  return %scaled : tensor<2x3xf32>
}
