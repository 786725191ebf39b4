"""A real HDFS and a real Hive Metastore, on loopback."""

import itertools
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pyspark

from support.command import CHECKOUT

BUILD = CHECKOUT / "build"
SPARK_JARS = Path(pyspark.__file__).with_name("jars")
JAVA = [BUILD / "jdk/bin/java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx768m"]


class JavaServer:
    def __init__(self, folder, source, class_path, options, arguments=()):
        self.folder, self.log = folder, folder / "log"
        command = [*JAVA, f"-Djava.io.tmpdir={folder}", *options, "-cp", os.pathsep.join(map(str, class_path))]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, CHECKOUT / "tests/estate/java" / source, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=os.environ | {"LC_ALL": "C.UTF-8"},
                text=True,
            )

    def __enter__(self):
        try:
            self.answer = self.ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def ready(self):
        lines = (line for line in self.process.stdout if line.startswith("ready"))
        answer = next(lines, None)
        assert answer, self.log.read_text()[-5000:]
        return answer.split()[1:]


class Hdfs(JavaServer):
    """It has two name nodes, or else Kerberos."""

    def __init__(self, folder, kerberos=False):
        options = [
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
        ]
        class_path = [BUILD / "hadoop/lib/*", *SPARK_JARS.glob("hadoop-client-*.jar")]
        super().__init__(folder, "Hdfs.java", class_path, options, [folder, *(["kerberos"] if kerberos else [])])
        self._numbers = itertools.count()

    def order(self, what):
        self.process.stdin.write(what + "\n")
        self.process.stdin.flush()
        self.ready()

    def settings(self):
        entries = ElementTree.parse(self.folder / "hdfs-site.xml").getroot()
        return {entry.findtext("name"): entry.findtext("value") for entry in entries}

    def environment(self, base):
        return base | {
            "HADOOP_CONF_DIR": str(self.folder),
            "KRB5_CONFIG": str(self.folder / "client.conf"),
            "KRB5CCNAME": "MEMORY:",
            "KRB5_CLIENT_KTNAME": str(self.folder / "user.keytab"),
        }

    def move_lake(self, tarn):
        tarn.lake = f"hdfs://estate/lake-{next(self._numbers)}"
        tarn.env = self.environment(tarn.env) | {"XDG_STATE_HOME": str(tarn.folder / "state")}
        return tarn


class Metastore(JavaServer):
    def __init__(self, folder, hadoop, jars):
        site = ElementTree.Element("configuration")
        for setting in hadoop.items():
            entry = ElementTree.SubElement(site, "property")
            for tag, text in zip(("name", "value"), setting, strict=True):
                ElementTree.SubElement(entry, tag).text = text
        ElementTree.ElementTree(site).write(folder / "core-site.xml")
        settings = {
            "derby.system.home": folder,
            "derby.system.durability": "test",
            "hive.metastore.warehouse.dir": f"file:{folder}/warehouse",
            "hive.metastore.schema.verification": "false",
            "datanucleus.schema.autoCreateAll": "true",
        }
        super().__init__(
            folder,
            "Metastore.java",
            [folder, SPARK_JARS / "*", *jars],
            [f"-D{name}={value}" for name, value in settings.items()],
        )

    @property
    def address(self):
        return f"thrift://127.0.0.1:{self.answer[0]}"
