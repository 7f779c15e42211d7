import pytest


def get(client, url):
    return client.get("/api/remove", params={"url": url})


def test_fetching_is_off_by_default_and_says_how_to_turn_it_on(client, start_origin):
    origin = start_origin()
    assert "CUTAWAY_URL_HOSTS" in get(client, f"http://{origin.host}/a").json()["message"]
    assert not origin.asked


def test_only_listed_hosts_are_asked_even_after_a_redirect(serve, start_origin):
    listed, other = start_origin(), start_origin()
    client = serve(url_hosts=listed.host)
    assert get(client, f"http://{listed.host}/moved?to=/photo").is_success
    for url in (
        f"http://{other.host}/",
        f"http://{listed.host}/moved?to=http://{other.host}/",
        f"http://{listed.host}@{other.host}/",
    ):
        assert "not in CUTAWAY_URL_HOSTS" in get(client, url).json()["message"]
    assert not other.asked


def test_a_host_without_a_port_does_not_open_its_other_ports(serve, start_origin):
    origin = start_origin()
    assert get(serve(url_hosts="127.0.0.1"), f"http://{origin.host}/").status_code == 400
    assert not origin.asked


@pytest.mark.parametrize(
    ("path", "says"),
    [("/large", "1 MB"), ("/slow", "seconds"), ("/loop", "redirects"), ("/missing", "404")],
)
def test_a_download_is_bounded(path, says, serve, start_origin):
    origin = start_origin()
    reply = get(
        serve(url_hosts=origin.host, max_megabytes=1, timeout_seconds=1.5),
        f"http://{origin.host}{path}",
    )
    assert reply.is_client_error
    assert says in reply.json()["message"]


@pytest.mark.parametrize(
    "url", ["photo.jpg", "ftp://{}/a", "http://", "http://{}/\n", "http://[bad"]
)
def test_a_wrong_url_is_refused(url, serve, start_origin):
    origin = start_origin()
    assert get(serve(url_hosts=origin.host), url.format(origin.host)).status_code == 400
    assert not origin.asked
