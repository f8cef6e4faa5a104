/* The readers of text, each of which fills an empty cluster. */
#pragma once

#include "formats/cluster.h"
#include "formats/source.h"

int cluster_check_partitions(size_t count, struct error *error);

bool cluster_yaml_recognises(const char *text);
int cluster_yaml_read(const char *text, struct cluster *cluster, struct error *error);
/* Cuts the text into words. */
int cluster_scontrol_read(char *text, struct cluster *cluster, struct error *error);
