/* What a metric's curve looks like over a stretch of time. */
#pragma once

enum shape {
    SHAPE_PLATEAU,     /* level within its noise */
    SHAPE_GROWTH,      /* a sustained rise */
    SHAPE_FALL,        /* a sustained fall */
    SHAPE_MAXIMUM,     /* at or past its upper limit: cores, memory, link speed */
    SHAPE_MINIMUM,     /* at its lower limit */
    SHAPE_SPIKE,       /* leaves a plateau and comes back */
    SHAPE_STEP,        /* moves to another plateau */
    SHAPE_NOISE,       /* varies with no pattern found */
    SHAPE_OSCILLATION, /* swings often */
    SHAPE_COUNT
};

const char *shape_name(enum shape shape);
