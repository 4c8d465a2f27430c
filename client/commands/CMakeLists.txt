mlird_library(commands ALWAYS_LINK DEPENDS
  mlird::batch mlird::compare mlird::flags mlird::pipeline mlird::trace deps::json)
