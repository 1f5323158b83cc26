# What `./run debug` sets up.
skip -rfunction ^std::
echo Set a breakpoint, as in `break main` or `catch throw`, then `run`.\n
