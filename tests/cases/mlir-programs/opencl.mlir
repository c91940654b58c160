// What --convert-gpu-to-llvm-spv turns into calls of OpenCL's built-ins.
gpu.module @kernels {
  gpu.func @neighbours(%values: memref<64xi32, #gpu.address_space<global>>)
      kernel attributes {intel_reqd_sub_group_size = 16 : i32, known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %lane = gpu.lane_id
    %block = gpu.block_id y
    %global = gpu.global_id x
    %subgroup = gpu.subgroup_id : index
    %size = gpu.subgroup_size : index
    %count = gpu.num_subgroups : index
    %a = arith.addi %lane, %block : index
    %b = arith.addi %global, %subgroup : index
    %c = arith.addi %size, %count : index
    %d = arith.xori %a, %b : index
    %e = arith.xori %d, %c : index
    %ids = arith.index_cast %e : index to i32
    %x = memref.load %values[%t] : memref<64xi32, #gpu.address_space<global>>
    %one = arith.constant 1 : i32
    %width = arith.constant 16 : i32
    %y, %valid = gpu.shuffle xor %x, %one, %width : i32
    %z = arith.addi %y, %ids : i32
    gpu.barrier
    memref.store %z, %values[%t] : memref<64xi32, #gpu.address_space<global>>
    gpu.return
  }
}
