cmake_minimum_required(VERSION 3.20)
project(cpp_client LANGUAGES CXX)

find_package(mlird REQUIRED COMPONENTS client_library)
add_executable(cpp_client main.cc)
target_link_libraries(cpp_client PRIVATE mlird::client_library)
