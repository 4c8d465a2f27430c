mlird_library(explain DEPENDS mlird::triage)
