/* The loop's timers, and requests that wait their turn or are answered later. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "exporter/http/server.h"
#include "pmc/duration.h"

#include <cmocka.h>

struct alarm {
    struct pmc_timer timer;
    int64_t due, *last_fired;
};

static void ring(void *data)
{
    struct alarm *alarm = data;

    assert_true(alarm->due >= *alarm->last_fired);
    *alarm->last_fired = alarm->due;
    alarm->due = 0;
}

static void timers_fire_in_order_however_they_were_moved(PMC_UNUSED void **state)
{
    static struct alarm alarms[500];
    struct pmc_error error;
    struct pmc_loop *loop = pmc_loop_new(&error);
    unsigned seed = 1;
    int64_t last_fired = 1;

    for (int step = 0; step < 20000; step++) {
        struct alarm *alarm = &alarms[rand_r(&seed) % PMC_COUNT(alarms)];

        /* All in the distant past, so that no turn sleeps. */
        alarm->due = rand_r(&seed) % 4 ? last_fired + rand_r(&seed) % 1000 : 0;
        alarm->last_fired = &last_fired;
        alarm->timer.fire = ring;
        alarm->timer.data = alarm;
        pmc_loop_schedule(loop, &alarm->timer, alarm->due);
        if (alarm->due && step % 5 == 0)
            pmc_loop_turn(loop);
    }
    for (size_t i = 0; i < PMC_COUNT(alarms); i++)
        while (alarms[i].due)
            pmc_loop_turn(loop);
    pmc_loop_free(loop);
}

/* A server whose handler defers every first call, and a client that has made one request. */
struct fixture {
    char folder[32];
    struct sockaddr_un address;
    struct pmc_loop *loop;
    struct pmc_server *server;
    struct pmc_deferred deferred;
    int client, calls;
};

static void handle(void *data, const struct pmc_request *request, struct pmc_response *response)
{
    struct fixture *fixture = data;

    if (fixture->calls++ == 0)
        pmc_request_defer(request, &fixture->deferred);
    else
        pmc_response_text(response, "text/plain", strdup(request->body), request->body_length);
}

static void do_nothing(PMC_UNUSED void *data)
{
}

static void turn_a_few_times(struct pmc_loop *loop)
{
    struct pmc_timer nudge = {.fire = do_nothing};

    for (int i = 0; i < 20; i++) {
        pmc_loop_schedule(loop, &nudge, pmc_now());
        pmc_loop_turn(loop);
    }
    pmc_loop_schedule(loop, &nudge, 0);
}

static void send_request(const struct fixture *fixture)
{
    dprintf(fixture->client, "PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\nbody");
    turn_a_few_times(fixture->loop);
}

static void expect_answer(const struct fixture *fixture, const char *ending)
{
    char text[512] = "";

    turn_a_few_times(fixture->loop);
    assert_true(recv(fixture->client, text, sizeof text - 1, MSG_DONTWAIT) > 0);
    assert_string_equal(strstr(text, "\r\n\r\n") + 4, ending);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    struct pmc_error error;

    strcpy(fixture->folder, "/tmp/pmc-XXXXXX");
    fixture->address.sun_family = AF_UNIX;
    sprintf(fixture->address.sun_path, "%s/socket", mkdtemp(fixture->folder));
    fixture->loop = pmc_loop_new(&error);
    fixture->server =
        pmc_server_new(fixture->loop, pmc_web_load(NULL, &error), 8, handle, fixture, &error);
    assert_true(pmc_server_listen_unix(fixture->server, fixture->address.sun_path, &error));
    fixture->client = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(fixture->client, (void *)&fixture->address, sizeof fixture->address),
                     0);
    send_request(fixture);
    assert_int_equal(fixture->calls, 1);
    assert_int_equal(recv(fixture->client, &(char){0}, 1, MSG_DONTWAIT), -1);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    close(fixture->client);
    pmc_server_free(fixture->server);
    pmc_loop_free(fixture->loop);
    rmdir(fixture->folder);
    free(fixture);
    return 0;
}

static void respond(struct fixture *fixture)
{
    struct pmc_response response = {0};

    pmc_response_text(&response, "text/plain", strdup("later"), strlen("later"));
    pmc_deferred_respond(&fixture->deferred, &response);
}

static void a_deferred_answer_arrives_and_the_connection_lives_on(void **state)
{
    struct fixture *fixture = *state;

    respond(fixture);
    expect_answer(fixture, "later");
    assert_int_equal(fixture->calls, 1);
    send_request(fixture);
    expect_answer(fixture, "body");
}

static void a_retried_request_still_has_its_body(void **state)
{
    struct fixture *fixture = *state;

    pmc_deferred_retry(&fixture->deferred);
    expect_answer(fixture, "body");
}

static void an_answer_to_a_client_that_has_gone_is_dropped(void **state)
{
    struct fixture *fixture = *state;

    shutdown(fixture->client, SHUT_RDWR);
    turn_a_few_times(fixture->loop);
    respond(fixture);
    turn_a_few_times(fixture->loop);
    assert_int_equal(fixture->calls, 1);
}

static void a_server_can_stop_while_a_request_waits(void **state)
{
    struct fixture *fixture = *state;

    pmc_server_free(fixture->server);
    fixture->server = NULL;
    respond(fixture);
    assert_int_equal(recv(fixture->client, &(char){0}, 1, MSG_DONTWAIT), 0);
}

/* Each request takes 2 ms, and notes who sent it. */
static void note_peer(void *data, const struct pmc_request *request, struct pmc_response *response)
{
    usleep(2000);
    pmc_peer_charge(request->peer, 2 * PMC_MILLISECOND);
    *strchr(data, '\0') = request->path[1];
    pmc_response_text(response, "text/plain", NULL, 0);
}

static int connect_as(const struct fixture *fixture, uid_t uid)
{
    int client = socket(AF_UNIX, SOCK_STREAM, 0);

    assert_int_equal(seteuid(uid), 0);
    assert_int_equal(connect(client, (const void *)&fixture->address, sizeof fixture->address), 0);
    assert_int_equal(seteuid(0), 0);
    turn_a_few_times(fixture->loop);
    return client;
}

static void one_users_many_requests_do_not_keep_another_waiting(void **state)
{
    struct fixture *fixture = *state;
    struct pmc_error error;
    char order[16] = "";
    int clients[9];

    if (geteuid() != 0)
        skip(); /* only root can call as two users */
    chmod(fixture->folder, 0755);
    pmc_server_free(fixture->server);
    fixture->server =
        pmc_server_new(fixture->loop, pmc_web_load(NULL, &error), 16, note_peer, order, &error);
    assert_true(pmc_server_listen_unix(fixture->server, fixture->address.sun_path, &error));
    for (int i = 0; i < 9; i++)
        clients[i] = connect_as(fixture, i == 4 ? 50002 : 50001);
    /* The lone one is in the middle, whichever end libmicrohttpd begins at. */
    for (int i = 0; i < 9; i++)
        dprintf(clients[i], "GET /%c HTTP/1.1\r\nHost: x\r\n\r\n", i == 4 ? 'b' : 'a');
    for (int i = 0; i < 9; i++)
        turn_a_few_times(fixture->loop);
    assert_int_equal(strlen(order), 9);
    assert_in_range(strcspn(order, "b"), 0, 1);
    for (int i = 0; i < 9; i++)
        close(clients[i]);
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_in_order_however_they_were_moved),
        WITH_SERVER(a_deferred_answer_arrives_and_the_connection_lives_on),
        WITH_SERVER(a_retried_request_still_has_its_body),
        WITH_SERVER(an_answer_to_a_client_that_has_gone_is_dropped),
        WITH_SERVER(a_server_can_stop_while_a_request_waits),
        WITH_SERVER(one_users_many_requests_do_not_keep_another_waiting),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
