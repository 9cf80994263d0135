"""webkit_window.py DOWNLOADS PROXY_PORT HOST...: the browser that WebKitWebDriver starts.

It does what WebDriver has no command for, when a script posts it [function, argument...].
"""

import base64
import json
import sys
from pathlib import Path

import gi

gi.require_version("Gdk", "3.0")
gi.require_version("Gtk", "3.0")
gi.require_version("JavaScriptCore", "4.1")
gi.require_version("WebKit2", "4.1")
from gi.repository import Gdk, Gtk, JavaScriptCore, WebKit2  # noqa: E402

downloads, proxy_port, *hosts = sys.argv[1:]
context = WebKit2.WebContext.new_ephemeral()
storage = context.get_website_data_manager()
storage.set_network_proxy_settings(WebKit2.NetworkProxyMode.CUSTOM,
                                   WebKit2.NetworkProxySettings(f"http://127.0.0.1:{proxy_port}", hosts))
context.set_automation_allowed(True)
# Without file access, a file's own errors all read "Script error".
settings = WebKit2.Settings(enable_page_cache=False, media_playback_requires_user_gesture=True,
                            allow_file_access_from_file_urls=True)
view = WebKit2.WebView(web_context=context, is_controlled_by_automation=True, settings=settings)
scripts = view.get_user_content_manager()
window = Gtk.Window(child=view)
errors = []


def emulate(width, height, scheme):
    window.resize(width, height)
    Gtk.Settings.get_default().props.gtk_application_prefer_dark_theme = scheme == "dark"


def preload(source):
    scripts.remove_all_scripts()
    scripts.add_script(WebKit2.UserScript(source, WebKit2.UserContentInjectedFrames.TOP_FRAME,
                                          WebKit2.UserScriptInjectionTime.START, None, None))


def set_hidden(is_hidden):
    view.set_visible(not is_hidden)
    view.grab_focus()


def forget():
    storage.clear(WebKit2.WebsiteDataTypes.ALL, 0, None, None)


def capture():
    picture = Gdk.pixbuf_get_from_window(window.get_window(), 0, 0, *window.get_size())
    return base64.b64encode(picture.save_to_bufferv("png", [], [])[1]).decode()


def add_error(text):
    errors.append(text)


def take_errors():
    taken = json.dumps(errors)
    errors.clear()
    return taken


def obey(_, message, reply):
    name, *arguments = json.loads(message.to_string())
    functions = (emulate, preload, set_hidden, forget, capture, add_error, take_errors)
    answer = {each.__name__: each for each in functions}[name](*arguments)
    reply.return_value(JavaScriptCore.Value.new_string(message.get_context(), answer or ""))
    return True


def automate(_, session):
    session.set_application_info(WebKit2.ApplicationInfo())
    session.connect("create-web-view", lambda _: view)


def save(download, name):
    download.set_destination(Path(downloads, name).as_uri())
    return True


def decide(_, decision, type):
    if type == WebKit2.PolicyDecisionType.RESPONSE:
        headers = decision.get_response().get_http_headers()
        if headers and (headers.get_one("Content-Disposition") or "").startswith("attachment"):
            decision.download()
            return True
    return False


scripts.connect("script-message-with-reply-received::window", obey)
scripts.register_script_message_handler_with_reply("window", None)
context.connect("automation-started", automate)
context.connect("download-started", lambda _, download: download.connect("decide-destination", save))
view.connect("decide-policy", decide)
view.load_uri("about:blank")
window.show_all()
window.present()
Gtk.main()
