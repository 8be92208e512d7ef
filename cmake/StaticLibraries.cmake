# As shared objects, gRPC, protobuf and Abseil are some fifty files, and binding them takes longer
# than a small job does. So their archives are linked, where the system has one for each: a program
# must not get Abseil both ways. OpenSSL stays shared, and gets the system's updates.
option(TALWEG_STATIC_LIBRARIES "Link gRPC, protobuf and Abseil statically, to start faster" ON)

function(talweg_use_archives)
  get_directory_property(imported IMPORTED_TARGETS)
  list(FILTER imported INCLUDE REGEX "^(absl::|gRPC::|protobuf::libprotobuf$)")
  foreach(target IN LISTS imported)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(SHARED|UNKNOWN)_LIBRARY$")
      get_target_property(shared ${target} LOCATION)
      string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive "${shared}")
      if(NOT EXISTS "${archive}")
        return()
      endif()
      list(APPEND targets ${target})
      list(APPEND archives ${archive})
    endif()
  endforeach()
  foreach(target archive IN ZIP_LISTS targets archives)
    set_target_properties(${target} PROPERTIES
      IMPORTED_CONFIGURATIONS ARCHIVE IMPORTED_LOCATION_ARCHIVE ${archive}
      IMPORTED_LOCATION ${archive} IMPORTED_LOCATION_RELEASE ${archive})
  endforeach()
endfunction()

if(TALWEG_STATIC_LIBRARIES)
  talweg_use_archives()
endif()
