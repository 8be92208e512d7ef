find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(rpc)
add_subdirectory(data)
add_subdirectory(model)
add_subdirectory(deploy)
