/* `sonde serve`: takes what agents send, analyses jobs as they end, and answers questions. */
#pragma once

#include "centre/centre.h"
#include "server/access.h"

struct service_options {
    const char *db, *listen;
    const char *certificate_file, *key_file;
    struct access_options access;
    const struct rules *rules;
    double keep_s; /* of raw samples */
    double reads_per_s, writes_per_s;
};

struct service *service_start(const struct service_options *options, struct error *error);
uint16_t service_port(const struct service *service);
/* Answers the requests that wait, and ends. */
void service_stop(struct service *service);
