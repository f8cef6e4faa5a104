#include "centre/question.h"

#include <string.h>

#include "base/array.h"

extern const struct question jobs_question, partitions_question, system_question, cluster_question,
    cases_question;

static const struct question *const questions[] = {
    &jobs_question, &partitions_question, &system_question, &cluster_question, &cases_question};

const struct question *question_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(questions); i++)
        if (strcmp(questions[i]->name, name) == 0)
            return questions[i];
    return NULL;
}
