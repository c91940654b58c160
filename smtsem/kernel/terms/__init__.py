"""A hash-consed graph of bit-vector terms that simplifies as it builds. Terms can range over a lane."""
