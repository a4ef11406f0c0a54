# The installed package, which runs from wherever its prefix is moved, and the .deb made from it.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tilewright)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# Installs `target` as tilewright::`name`, with the public headers of `folder` if it has any.
function(tilewright_install_library target name folder)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  # A wheel has no symbolic links, so it gets one file, under the name that the loader looks for.
  if(SKBUILD)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
    set(links NAMELINK_SKIP)
  endif()
  install(TARGETS ${target} EXPORT tilewright LIBRARY ${links}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/include)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder}/include/ TYPE INCLUDE)
  endif()
endfunction()

function(tilewright_install_program target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS ${target})
endfunction()

tilewright_install_library(tilewright_runtime runtime runtime)
tilewright_install_library(tilewright_dsl dsl dsl)
tilewright_install_library(tilewright_jit tilewright jit)
tilewright_install_library(tilewright_main main jit/tools/driver)
tilewright_install_library(tilewright_kernels kernels jit/library)
if(PROJECT_IS_TOP_LEVEL)
  tilewright_install_program(tilewright)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  tilewright_install_program(tilewright-gpt2)
  tilewright_install_program(tilewright-llama)
endif()

# Where a kernel file's build finds the headers and libraries, from the list's own folder.
file(RELATIVE_PATH module_paths
  ${CMAKE_INSTALL_FULL_LIBDIR}/tilewright ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(layer kernels jit dsl runtime)
  string(APPEND module_paths "\n../libtilewright_${layer}.so.${PROJECT_VERSION_MAJOR}")
endforeach()
file(CONFIGURE OUTPUT installed/module-paths-1.txt CONTENT "${module_paths}\n")
install(FILES ${PROJECT_BINARY_DIR}/installed/module-paths-1.txt
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/tilewright)

# Every dependency is private to a shared library, so the exported targets are the whole package.
install(EXPORT tilewright NAMESPACE tilewright:: FILE tilewright-targets.cmake
  DESTINATION ${package_dir})
file(CONFIGURE OUTPUT package/tilewright-config.cmake @ONLY CONTENT [[
include("${CMAKE_CURRENT_LIST_DIR}/tilewright-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/module.cmake")
]])
install(FILES cmake/module.cmake DESTINATION ${package_dir})
write_basic_package_version_file(package/tilewright-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
if(SKBUILD)
  return()
endif()

# A pkg-config file for each target. It finds the prefix from its own place, so that can move.
function(tilewright_install_pkg_config name description libraries)
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${folder} OUTPUT_VARIABLE to_prefix)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
    OUTPUT_VARIABLE to_libdir)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
    OUTPUT_VARIABLE to_includedir)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tilewright.pc.in pkgconfig/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(language "-ltilewright_jit -ltilewright_dsl -ltilewright_runtime")
tilewright_install_pkg_config(tilewright "${PROJECT_DESCRIPTION}" "${language}")
tilewright_install_pkg_config(tilewright-runtime
  "Tilewright's tensors, files and device memory, without LLVM" -ltilewright_runtime)
tilewright_install_pkg_config(tilewright-kernels
  "Tilewright's library of kernels" "-ltilewright_kernels ${language}")
tilewright_install_pkg_config(tilewright-main
  "A main with Tilewright's commands, for your own kernels" "-ltilewright_main ${language}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Tilewright authors")
  set(CPACK_PACKAGE_DESCRIPTION
    "Headers, libraries, CMake package and programs for writing CPU kernels as tiles.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # LLVM's library has two paths, and dpkg-shlibdeps finds its package by only one of them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm${LLVM_VERSION_MAJOR})
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libdlpack-dev, libeigen3-dev")
  include(CPack)
endif()
