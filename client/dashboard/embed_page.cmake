# Writes OUTPUT, the source of FindPageFile(), with the bytes of FILES in it.
set(source "#include \"client/dashboard/page_files.h\"\n
namespace talweg::dashboard {\n
std::optional<std::string_view> FindPageFile(std::string_view name) {
  using namespace std::string_view_literals;\n")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND source "  if (name == \"${name}\") return \"${bytes}\"sv;\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  return std::nullopt;\n}\n\n}  // namespace talweg::dashboard\n")
