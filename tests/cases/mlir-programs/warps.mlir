func.func @double(%in: memref<64xi32>) attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>} {
  %first = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %lane = gpu.lane_id
  gpu.warp_execute_on_lane_0(%lane)[32] {
    %v = vector.transfer_read %in[%first], %pad {in_bounds = [true]} : memref<64xi32>, vector<64xi32>
    %twice = arith.addi %v, %v : vector<64xi32>
    vector.transfer_write %twice, %in[%first] {in_bounds = [true]} : vector<64xi32>, memref<64xi32>
  }
  return
}

func.func @sum(%in: memref<64xi32>) attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>} {
  %first = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %lane = gpu.lane_id
  %total = gpu.warp_execute_on_lane_0(%lane)[32] -> (i32) {
    %v = vector.transfer_read %in[%first], %pad {in_bounds = [true]} : memref<64xi32>, vector<64xi32>
    %sum = vector.reduction <add>, %v : vector<64xi32> into i32
    gpu.yield %sum : i32
  }
  "test.use"(%total) : (i32) -> ()
  return
}
