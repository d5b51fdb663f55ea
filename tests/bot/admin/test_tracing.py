from aiohttp import web

from bot.server import serving


async def test_the_env_file_turns_tracing_on_unless_the_environment_says_no(unstarted_world):
    world, posted = unstarted_world, []

    async def langsmith(request):
        if request.method == "POST":
            posted.append(await request.read())
        return web.json_response({})

    app = web.Application(client_max_size=2**24)
    app.router.add_route("*", "/{path:.*}", langsmith)
    async with serving(app, "127.0.0.1", 0) as port:
        file = world.folder / ".env"
        file.write_text("LANGSMITH_TRACING=true\nLANGSMITH_API_KEY=example\n")
        command, endpoint = ("eval", "--offline", "--limit", "1"), {"LANGSMITH_ENDPOINT": f"http://127.0.0.1:{port}"}

        code, said = await world.run(*command, **endpoint, LANGSMITH_TRACING="false")
        assert (code, posted) == (0, []), said

        code, said = await world.run(*command, **endpoint)
        assert code == 0, said
        assert any(b"inputs" in body for body in posted)
