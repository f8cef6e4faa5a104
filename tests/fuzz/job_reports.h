#pragma once

#include "model/diagnosis.h"

struct sheet;

/* Requires every text report to be fit for a terminal, and the JSON document to be valid. */
void check_text_and_json(struct diagnosis *diagnosis);
/* Requires the page's data to be valid JSON that cannot end its element. */
void check_page(const struct diagnosis *diagnosis, const struct sheet *timeline);
