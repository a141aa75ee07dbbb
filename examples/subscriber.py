"""Store and print every prediction once, also those sent while this program was not running.

python subscriber.py mqtts://broker.example.com --ca ca.pem --username me --password-file me.password

It needs only paho-mqtt. The broker keeps messages for it from its first run on.
"""

import argparse
import json
import sqlite3
import sys
from pathlib import Path
from urllib.parse import urlsplit

import paho.mqtt.client as mqtt

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("broker", type=urlsplit, help="mqtts://HOST[:PORT], or mqtt:// without TLS")
parser.add_argument("--ca", help="certificates to verify the broker with, else the system's")
parser.add_argument("--username")
parser.add_argument("--password-file", type=Path)
parser.add_argument("--client-id", default="example-subscriber", help="names the session: one for each copy")
parser.add_argument("--database", default="predictions.sqlite")
options = parser.parse_args()

database = sqlite3.connect(options.database)
database.execute("CREATE TABLE IF NOT EXISTS predictions (id TEXT PRIMARY KEY, message TEXT)")


def on_connect(client, userdata, flags, reason, properties):
    if reason.is_failure:
        sys.exit(f"the broker refused the connection: {reason}")
    client.subscribe("irisedge/kiosks/+/prediction", qos=1)


def on_message(client, userdata, message):
    try:
        prediction = json.loads(message.payload)
        row = str(prediction["id"]), json.dumps(prediction)
        line = prediction["device"], prediction["sex"], prediction["probability_female"]
    except ValueError, KeyError, TypeError:
        print(f"skipped a message on {message.topic} that is no prediction", file=sys.stderr)
    else:
        with database:  # a repeat has the same id
            if database.execute("INSERT OR IGNORE INTO predictions VALUES (?, ?)", row).rowcount:
                print(*line, flush=True)
    client.ack(message.mid, message.qos)  # only now, so that a crash loses nothing


client = mqtt.Client(
    mqtt.CallbackAPIVersion.VERSION2, options.client_id, clean_session=False, manual_ack=True
)
client.on_connect, client.on_message = on_connect, on_message
client.on_subscribe = lambda *_: print("subscribed", file=sys.stderr, flush=True)
uses_tls = options.broker.scheme != "mqtt"
if uses_tls:
    client.tls_set(options.ca)
if options.username:
    password = options.password_file and options.password_file.read_text().rstrip("\r\n")
    client.username_pw_set(options.username, password)
client.connect(options.broker.hostname, options.broker.port or (8883 if uses_tls else 1883))
client.loop_forever()
