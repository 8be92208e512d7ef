add_subdirectory(rpc)
