# NVVM: the special registers of clusters. The blocks of a grid are tiled by clusters of one shape.
#
# X, Y and Z are the sizes that "nvvm.cluster_dim" declares, or 0, 0, 0; `most` is "nvvm.maxclusterrank", or 0.

import "nvvm.warp.spec"

# One less than the size. No chip has clusters of more than 16 blocks.
shared cluster_size(axis: i32) -> i5

op blocks(const dim: x | y | z) -> i32 {
  return match (dim) {
    x => nvvm.read.ptx.sreg.nctaid.x()
    y => nvvm.read.ptx.sreg.nctaid.y()
    z => nvvm.read.ptx.sreg.nctaid.z()
  }
}

op size_along(const dim: x | y | z, const declared: i32) -> i32 {
  size = declared != 0 ? declared : zext(cluster_size(match (dim) { x => 0; y => 1; z => 2 }), i32) + 1
  doubt urem(blocks(dim), size) != 0, "a grid that its clusters do not tile"
  return size
}

# The number of blocks along each axis of a cluster.
op cluster_shape(const X: i32, const Y: i32, const Z: i32, const most: i32) -> (i32, i32, i32) {
  check_sm(0)
  if (umax(X, umax(Y, Z)) > 1024) { unsupported "a cluster of {X} by {Y} by {Z} blocks" }
  nx = size_along(x, X)
  ny = size_along(y, Y)
  nz = size_along(z, Z)
  count = nx * ny * nz
  require most == 0 || ule(count, most) & ule(umax(nx, umax(ny, nz)), most)
  doubt X == 0 && ugt(count, 8), "a cluster of more than 8 blocks, which not every chip can launch"
  return nx, ny, nz
}

# The cluster's x size, in blocks.
# Follows: PTX ISA, %cluster_nctaid.
op nvvm.read.ptx.sreg.cluster.nctaid.x(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return nx
}

# The block's x coordinate in its cluster.
# Follows: PTX ISA, %cluster_ctaid.
op nvvm.read.ptx.sreg.cluster.ctaid.x(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return urem(nvvm.read.ptx.sreg.ctaid.x(), nx)
}

# The cluster's x coordinate in the grid.
# Follows: PTX ISA, %clusterid.
op nvvm.read.ptx.sreg.clusterid.x(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return udiv(nvvm.read.ptx.sreg.ctaid.x(), nx)
}

# The grid's x size, in clusters.
# Follows: PTX ISA, %nclusterid.
op nvvm.read.ptx.sreg.nclusterid.x(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return udiv(blocks(x), nx)
}

# The cluster's y size, in blocks.
# Follows: PTX ISA, %cluster_nctaid.
op nvvm.read.ptx.sreg.cluster.nctaid.y(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return ny
}

# The block's y coordinate in its cluster.
# Follows: PTX ISA, %cluster_ctaid.
op nvvm.read.ptx.sreg.cluster.ctaid.y(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return urem(nvvm.read.ptx.sreg.ctaid.y(), ny)
}

# The cluster's y coordinate in the grid.
# Follows: PTX ISA, %clusterid.
op nvvm.read.ptx.sreg.clusterid.y(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return udiv(nvvm.read.ptx.sreg.ctaid.y(), ny)
}

# The grid's y size, in clusters.
# Follows: PTX ISA, %nclusterid.
op nvvm.read.ptx.sreg.nclusterid.y(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return udiv(blocks(y), ny)
}

# The cluster's z size, in blocks.
# Follows: PTX ISA, %cluster_nctaid.
op nvvm.read.ptx.sreg.cluster.nctaid.z(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return nz
}

# The block's z coordinate in its cluster.
# Follows: PTX ISA, %cluster_ctaid.
op nvvm.read.ptx.sreg.cluster.ctaid.z(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return urem(nvvm.read.ptx.sreg.ctaid.z(), nz)
}

# The cluster's z coordinate in the grid.
# Follows: PTX ISA, %clusterid.
op nvvm.read.ptx.sreg.clusterid.z(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return udiv(nvvm.read.ptx.sreg.ctaid.z(), nz)
}

# The grid's z size, in clusters.
# Follows: PTX ISA, %nclusterid.
op nvvm.read.ptx.sreg.nclusterid.z(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return udiv(blocks(z), nz)
}

# The number of blocks in the cluster.
# Follows: PTX ISA, %cluster_nctarank.
op nvvm.read.ptx.sreg.cluster.nctarank(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  return nx * ny * nz
}

# The block's number in its cluster, counted along x, then y, then z.
# Follows: PTX ISA, %cluster_ctarank.
op nvvm.read.ptx.sreg.cluster.ctarank(const X: i32 = 0, const Y: i32 = 0, const Z: i32 = 0, const most: i32 = 0) -> i32 {
  nx, ny, nz = cluster_shape(X, Y, Z, most)
  cx = urem(nvvm.read.ptx.sreg.ctaid.x(), nx)
  cy = urem(nvvm.read.ptx.sreg.ctaid.y(), ny)
  cz = urem(nvvm.read.ptx.sreg.ctaid.z(), nz)
  return umin(cx + nx * (cy + ny * cz), nx * ny * nz - 1)  # The clamp only spares a solver the proof of it.
}
