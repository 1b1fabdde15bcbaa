/* The users of a web config file, their bcrypt hashes, and the passwords that have matched. */
#pragma once

#include "exporter/access/secret.h"

enum { PMC_HASH_LENGTH = 60 };

struct pmc_passwords {
    size_t count;
    struct pmc_user {
        const char *name, *hash;   /* borrowed from the document */
        struct pmc_digest correct; /* of the hash and the password that last matched it */
    } * users;
};

/* `users` maps names to hashes and may be NULL. Release the passwords, whatever the result. */
bool pmc_passwords_load(struct pmc_passwords *passwords, json_t *users, struct pmc_error *error);
void pmc_passwords_release(struct pmc_passwords *passwords);

struct pmc_user *pmc_passwords_find(const struct pmc_passwords *passwords, const char *name);
/* What the user's `correct` is once this password has matched. */
struct pmc_digest pmc_password_digest(const struct pmc_user *user, const char *password);
/* Whether this password has matched before. There must be a user. */
bool pmc_passwords_recall(const struct pmc_passwords *passwords, const char *name,
                          const char *password);
