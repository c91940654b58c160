# Where the wave lies in its workgroup, and the workgroup in its grid. Every family's ids are defined by these, so
# that a lowering from one family to another can be proved.
#
# X, Y and Z are the sizes that a kernel declares, or 0, 0, 0; `grid` is a declared number of workgroups, or 0.
# What is not declared is a shared unknown. An unknown that is out of range stands for a legal value, so that any
# guess at them describes a real launch, and all zeros the first wave of one workgroup of 1024 by 1 by 1.

const MAX_ITEMS = 1024

shared workgroup_size_x: i11
shared workgroup_size_y: i11
shared workgroup_size_z: i11
shared wave_in_workgroup: i10
shared workgroup_count_x: i32
shared workgroup_count_y: i32
shared workgroup_count_z: i32
shared workgroup_id_x: i32
shared workgroup_id_y: i32
shared workgroup_id_z: i32

op shape(const X: i32, const Y: i32, const Z: i32) -> (i32, i32, i32) {
  if (X == 0 && Y == 0 && Z == 0) {
    open "a workgroup has at most 1024 work-items"
    nx = zext(workgroup_size_x, i32)
    ny = zext(workgroup_size_y, i32)
    nz = zext(workgroup_size_z, i32)
    nx = nx in 1..MAX_ITEMS ? nx : MAX_ITEMS
    ny = nx * ny in 1..MAX_ITEMS ? ny : 1
    nz = nx * ny * nz in 1..MAX_ITEMS ? nz : 1
    return nx, ny, nz
  } else if (X in 1..MAX_ITEMS && Y in 1..MAX_ITEMS && Z in 1..MAX_ITEMS && X * Y * Z <= MAX_ITEMS) {
    return X, Y, Z
  } else {
    unsupported "a workgroup of {X} by {Y} by {Z}: 1 to 1024 work-items are modelled"
  }
}

# The workgroup's size in one dimension.
# Follows: AMDGPUUsage, "reqd_work_group_size"; PTX ISA, %ntid.
op workgroup.size(const dim: x | y | z, const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0) -> i32 {
  workgroup.launch(X, Y, Z)
  nx, ny, nz = shape(X, Y, Z)
  return match (dim) { x => nx; y => ny; z => nz }
}

# The number of work-items in the workgroup.
# Follows: AMDGPUUsage, "amdgpu-flat-work-group-size".
op workgroup.items(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0) -> i32 {
  nx, ny, nz = shape(X, Y, Z)
  return nx * ny * nz
}

# The wave's number in its workgroup.
# Follows: AMDGPUTargetTransformInfo.cpp, which assumes this layout.
op workgroup.wave(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0) -> i32 {
  open "consecutive work-items, counted along x, then y, then z, fill each wave"
  wave = zext(wave_in_workgroup, i32)
  return wave * lanes < workgroup.items(X, Y, Z) ? wave : 0
}

# States that the lanes past the end of the workgroup are never active.
# Follows: AMDGPUTargetTransformInfo.cpp, which assumes this layout.
op workgroup.launch(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0) {
  left = workgroup.items(X, Y, Z) - workgroup.wave(X, Y, Z) * lanes
  require forall(exited[k] || k < left for k in lanes)
}

# States that the wave starts a kernel: its active lanes are just those that have a work-item.
# Follows: AMDGPUUsage, "Initial Kernel Execution State"; PTX ISA, "A Set of SIMT Multiprocessors".
op workgroup.start(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0) {
  left = workgroup.items(X, Y, Z) - workgroup.wave(X, Y, Z) * lanes
  require forall(active[k] == (k < left) for k in lanes)
}

# The work-item's coordinate in its workgroup. Lane l of wave w is item `w * lanes + l`, which is `x + X * (y + Y * z)`.
# Follows: AMDGPUTargetTransformInfo.cpp, which assumes this layout.
op workgroup.local_id(const dim: x | y | z, const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0) -> i32 {
  workgroup.launch(X, Y, Z)
  nx, ny, nz = shape(X, Y, Z)
  # Eleven bits hold every item's number, and keep the divisions small for a solver.
  item = trunc(workgroup.wave(X, Y, Z) * lanes + lane, i11)
  columns = trunc(nx, i11)
  rows = trunc(ny, i11)
  id = match (dim) {
    x => column_of(item, columns)
    y => urem(row_of(item, columns), rows)
    z => umin(udiv(row_of(item, columns), rows), trunc(nz - 1, i11))  # The clamp only spares a solver the proof of it.
  }
  return zext(id, i32)
}

# These two have names so that a whole workgroup can tell which axes a kernel asks about.
op column_of(item: i11, columns: i11) -> i11 {
  return urem(item, columns)
}

op row_of(item: i11, columns: i11) -> i11 {
  return udiv(item, columns)
}

# The number of workgroups in one dimension of the grid.
# Follows: PTX ISA, %nctaid.
op workgroup.count(const dim: x | y | z, const grid: i32 = 0) -> i32 {
  unknown = match (dim) { x => workgroup_count_x; y => workgroup_count_y; z => workgroup_count_z }
  return grid != 0 ? grid : umax(unknown, 1)
}

# The workgroup's coordinate in the grid.
# Follows: PTX ISA, %ctaid.
op workgroup.id(const dim: x | y | z, const grid: i32 = 0) -> i32 {
  id = match (dim) { x => workgroup_id_x; y => workgroup_id_y; z => workgroup_id_z }
  return ult(id, workgroup.count(dim, grid)) ? id : 0
}
