# The Python package. In a build tree it is put together in python/, for PYTHONPATH.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE folders COMMAND ${Python_EXECUTABLE} -c
  "import nanobind, numpy; print(nanobind.cmake_dir(), numpy.get_include(), sep=';', end='')")
list(POP_FRONT folders nanobind_DIR numpy_include)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(tilewright_python NOMINSIZE NB_SUPPRESS_WARNINGS
  arguments.cpp core.cpp kernel.cpp library.cpp)
tilewright_own_target(tilewright_python)
target_include_directories(tilewright_python PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tilewright_python SYSTEM PRIVATE ${numpy_include})
target_link_libraries(tilewright_python PRIVATE tilewright::kernels)
target_compile_definitions(tilewright_python PRIVATE TILEWRIGHT_PROJECT_VERSION="${PROJECT_VERSION}")
set(package ${PROJECT_BINARY_DIR}/python/tilewright)
set_target_properties(tilewright_python PROPERTIES UNITY_BUILD ON OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

file(GLOB sources CONFIGURE_DEPENDS tilewright/*.py tilewright/*.pyi tilewright/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

# In a wheel, the package's folder is the prefix. Other installs leave the extension out.
if(SKBUILD)
  install(TARGETS tilewright_python DESTINATION .)
  install(FILES tilewright_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
else()
  install(TARGETS tilewright_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endif()
