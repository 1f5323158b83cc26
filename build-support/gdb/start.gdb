# What `./run debug` sets up.
skip -rfunction ^std::
echo Set a breakpoint, as in `break 02_matmul_builders.cpp:50` or `catch throw`, then `run`.\n
