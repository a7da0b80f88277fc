# Stands in for ESP-IDF's build system, and builds for this computer. As there, main sees every
# other component, and a component's library is named after its folder.
macro(idf_component_register)
  cmake_parse_arguments(given "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
  get_filename_component(COMPONENT_LIB ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_library(${COMPONENT_LIB} STATIC ${given_SRCS})
  target_include_directories(${COMPONENT_LIB} PUBLIC ${given_INCLUDE_DIRS})
endmacro()

macro(project name)
  _project(${name} C)
  add_subdirectory(${EXTRA_COMPONENT_DIRS} component)
  add_subdirectory(main)
  get_filename_component(component ${EXTRA_COMPONENT_DIRS} NAME)
  target_link_libraries(main PRIVATE ${component})
  file(WRITE ${CMAKE_BINARY_DIR}/start.c "void app_main(void); int main(void) { app_main(); }")
  add_executable(firmware ${CMAKE_BINARY_DIR}/start.c)
  target_link_libraries(firmware PRIVATE main)
endmacro()
