# test_backend's way to start and to stop, around another serve().
add_executable(soak_backend serve.cpp ../support/backend/activity.cpp ../support/backend/main.cpp
               ../support/backend/options.cpp ../support/backend/record.cpp)
target_link_libraries(soak_backend PRIVATE rouse_harness OpenSSL::Crypto)

add_library(rouse_soak STATIC client.cpp footprints.cpp ledger.cpp soak.cpp)
target_link_libraries(rouse_soak PUBLIC rouse_harness)
target_compile_definitions(rouse_soak PUBLIC SOAK_BACKEND="${CMAKE_CURRENT_BINARY_DIR}/soak_backend")
add_dependencies(rouse_soak soak_backend)

add_executable(soak_test soak_test.cpp)
target_link_libraries(soak_test PRIVATE rouse_soak)
rouse_register_tests(soak_test conformance)

foreach(target soak_backend rouse_soak)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
