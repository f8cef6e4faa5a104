/* The saved cases that a job resembles, in its digest. Neither writes anything if there are none.
 */
#pragma once

#include "base/json.h"
#include "model/diagnosis.h"
#include "report/screen.h"

void cases_text_write(struct screen *screen, const struct diagnosis *diagnosis);
void cases_json_write(struct json *json, const struct diagnosis *diagnosis);
