cmake_minimum_required(VERSION 3.25)
project(TeamWebhook LANGUAGES CXX)

find_package(Portcullis 0.1 REQUIRED)

add_executable(team-webhook main.cpp)
target_link_libraries(team-webhook PRIVATE Portcullis::cli)
