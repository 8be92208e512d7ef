add_subdirectory(base)
add_subdirectory(data)
