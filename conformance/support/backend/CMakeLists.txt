# Static and without sanitizers, so that it starts at once and can be the only file in an image.
add_executable(test_backend activity.cpp main.cpp options.cpp record.cpp routes.cpp
               ../harness/connection.cpp ../harness/message.cpp)
target_include_directories(test_backend PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_backend PRIVATE llhttp::llhttp Threads::Threads)
target_compile_options(test_backend PRIVATE -O1 -fno-sanitize=all)
target_link_options(test_backend PRIVATE -static -fno-sanitize=all)
set_target_properties(test_backend PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
