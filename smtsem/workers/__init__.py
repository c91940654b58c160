"""Runs tasks in processes that can be killed, here or on a cluster, or inline where there are no processes."""
