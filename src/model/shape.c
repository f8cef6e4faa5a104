#include "model/shape.h"

const char *shape_name(enum shape shape)
{
    static const char *const names[SHAPE_COUNT] = {
        [SHAPE_PLATEAU] = "plateau",
        [SHAPE_GROWTH] = "growth",
        [SHAPE_FALL] = "fall",
        [SHAPE_MAXIMUM] = "maximum",
        [SHAPE_MINIMUM] = "minimum",
        [SHAPE_SPIKE] = "spike",
        [SHAPE_STEP] = "step",
        [SHAPE_NOISE] = "noise",
        [SHAPE_OSCILLATION] = "oscillation",
    };

    return names[shape];
}
