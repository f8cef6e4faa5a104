add_library(set_clock SHARED programs/set_clock/set_clock.c)
