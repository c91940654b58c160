// smtsem opt distributed-extract.mlir --passes=--test-vector-warp-distribute=propagate-distribution --active full
//
// Each lane holds two elements, so element 1 is in lane 0. The patterns divide the position by 2 rounding up, and
// extract from lane 1 or insert into it.
func.func @extract(%x: vector<2xi32> {llvm.noundef}) -> i32 {
  %lane = gpu.lane_id
  %r = gpu.warp_execute_on_lane_0(%lane)[32] args(%x : vector<2xi32>) -> (i32) {
  ^bb0(%all: vector<64xi32>):
    %second = vector.extract %all[1] : i32 from vector<64xi32>
    gpu.yield %second : i32
  }
  return %r : i32
}

func.func @insert(%x: vector<2xi32> {llvm.noundef}) -> vector<2xi32> {
  %lane = gpu.lane_id
  %seven = arith.constant 7 : i32
  %r = gpu.warp_execute_on_lane_0(%lane)[32] args(%x : vector<2xi32>) -> (vector<2xi32>) {
  ^bb0(%all: vector<64xi32>):
    %changed = vector.insert %seven, %all[1] : i32 into vector<64xi32>
    gpu.yield %changed : vector<64xi32>
  }
  return %r : vector<2xi32>
}
