/* Each fills an empty cluster. */
#pragma once

#include "formats/cluster.h"
#include "formats/source.h"

bool cluster_yaml_recognises(const char *text);
int cluster_yaml_read(const char *text, struct cluster *cluster, struct error *error);
/* Cuts the text into words. */
int cluster_scontrol_read(char *text, struct cluster *cluster, struct error *error);
