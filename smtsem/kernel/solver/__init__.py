"""The boundary to SMT solvers. Nothing outside this folder imports one."""
