#!/usr/bin/env bash
# Installs the named parts into the cache, and links them from build/. Needs no root; a finished part costs nothing.
#   env     compilers and libraries (environment.txt)   build/env
#   duckdb  DuckDB's library and headers                build/duckdb
#   python  nanobind, test and lint tools               build/venv
#   java    JDK 17 and Hudi's Spark bundles             build/jdk, build/jars, build/old-jars
#   minio   an S3 server for the tests                  build/minio
#   servers the tests' databases, ODBC driver and Kafka build/postgresql, build/mysql, build/psqlodbc, build/kafka
#   clients the server's Java clients                   build/clients
#   flink   Flink's mini-cluster, and Java's linters    build/flink, build/java-format, build/java-lint
#   hadoop  HDFS's mini-cluster and KDC, and S3A       build/hadoop, build/s3a
#   console the console's libraries, bundler and linters console/node_modules
#   sharing Delta Sharing's stock client                build/sharing
#   browser Chromium, from Debian if this runs as root
#   package patchelf, and the oldest Python for wheels  build/package
#   paimon  the benchmark's peer in Flink               build/paimon
set -euo pipefail
TOOLS=$(dirname "$(realpath "$0")")
BUILD=${TOOLS%/*}/build
CONSOLE=${TOOLS%/*}/console
# shellcheck source=tools/cache.sh
source "$TOOLS/cache.sh"
# shellcheck source=tools/conda.sh
source "$TOOLS/conda.sh"

DUCKDB_VERSION=1.5.6
DUCKDB_NPM=@duckdb/node-bindings-linux-x64@$DUCKDB_VERSION-r.1
DUCKDB_NPM_SHA256=1b9f82478539bb9a1d1df44bd103121a12ae52142c07158dc52b97d2ec1d69ff
DUCKDB_SDIST_SHA256=166a91dbfacfc0c9f08cc76c0243cb6d3d4296bfab5bad72a3cfb63140a5b7c8
HUDI_BUNDLE=org.apache.hudi:hudi-spark3.5-bundle_2.12:1.2.0
HUDI_BUNDLE_SHA256=cc79fba00822f3a6c3a860df99375c2e3d4a034d037dbf4213a4966a706a7676
# The last release that knows only table version 6.
OLD_HUDI_BUNDLE=org.apache.hudi:hudi-spark3.5-bundle_2.12:0.15.0
OLD_HUDI_BUNDLE_SHA256=aab6ecdb5c65fcd20406b980b31ccec294fae95693de947d5778f0b3fb4e302a
JDK_PACKAGE=openjdk=17.0.18
MAVEN_PACKAGE=maven=3.9.16
MINIO_PACKAGE=minio-server=2025.01.20.14.49.07
SERVER_PACKAGES=(postgresql=18.6 mysql-server=9.6.0 psqlodbc=17_00_0002)
KAFKA_ARTIFACT=org.apache.kafka:kafka_2.13:4.4.0
CLIENT_ARTIFACTS=(org.postgresql:postgresql:42.7.15 org.apache.arrow:{flight-core,arrow-memory-netty}:19.0.0)
FLINK_ARTIFACTS=(org.apache.flink:flink-{clients,table-api-java-bridge,table-planner-loader,table-runtime}:1.20.3
  org.apache.flink:flink-connector-{base,files}:1.20.3 org.slf4j:slf4j-simple:1.7.36)
# Error Prone brings an older formatter, so each has a folder. These are the last releases for Java 17.
JAVA_FORMAT_ARTIFACT=com.google.googlejavaformat:google-java-format:1.28.0
JAVA_LINT_ARTIFACT=com.google.errorprone:error_prone_core:2.42.0
PAIMON_ARTIFACTS=(org.apache.paimon:paimon-flink-1.20:1.3.1 org.apache.hadoop:hadoop-client-{api,runtime}:3.3.4
  org.apache.flink:flink-statebackend-rocksdb:1.20.3)
HADOOP_ARTIFACTS=(org.apache.hadoop:hadoop-{client-minicluster,minikdc}:3.3.4 org.mockito:mockito-core:2.28.2
  com.google.code.gson:gson:2.13.2 org.glassfish.jaxb:jaxb-runtime:2.3.9)
SHARING_CLIENT=delta-sharing==1.4.2
S3A_ARTIFACT=org.apache.hadoop:hadoop-aws:3.3.4
PACKAGING_TOOLS=(patchelf=0.17.2 python=3.11 pip)
MAVEN_PLUGIN=org.apache.maven.plugins:maven-dependency-plugin:3.8.1

mapfile -t PACKAGES < <(list_of "$TOOLS/environment.txt")
ENVIRONMENT=$TARN_CACHE/env-$(key_of "${PACKAGES[@]}")

install_env() {
  create_environment "$1" "${PACKAGES[@]}"
  # Set here, not in the Makefile, so that a build started by CMake or an editor shares the compiler cache.
  mkdir -p "$1/etc"
  printf 'cache_dir = %s\nmax_size = 10G\n' "$TARN_CACHE/ccache" >"$1/etc/ccache.conf"
}

setup_env() {
  install_once "$ENVIRONMENT" install_env
  link_to "$ENVIRONMENT" "$BUILD/env"
}

# DuckDB publishes its built library on npm, and the matching headers in its Python source package.
install_duckdb() {
  local folder=$1
  mkdir -p "$folder"/{download,lib,source}
  cd "$folder/download"
  PATH=$ENVIRONMENT/bin:$PATH npm pack --loglevel=error --no-update-notifier "$DUCKDB_NPM" >/dev/null
  check_sha256 duckdb-node-*.tgz "$DUCKDB_NPM_SHA256"
  tar -xzf duckdb-node-*.tgz --no-same-owner -C "$folder/lib" --strip-components=1 package/libduckdb.so
  # Given the hash, pip checks the archive before it runs any code from it.
  echo "duckdb==$DUCKDB_VERSION --hash=sha256:$DUCKDB_SDIST_SHA256" >source.txt
  "$ENVIRONMENT/bin/python" -m pip download --quiet --no-deps --no-binary duckdb --requirement source.txt
  tar -xzf "duckdb-$DUCKDB_VERSION.tar.gz" --no-same-owner -C "$folder/source" --strip-components=3 \
    "duckdb-$DUCKDB_VERSION/external/duckdb"
  cd "$folder"
  rm -r download
}

setup_duckdb() {
  local folder
  folder=$TARN_CACHE/duckdb-$(key_of "$DUCKDB_NPM_SHA256" "$DUCKDB_SDIST_SHA256")
  setup_env
  install_once "$folder" install_duckdb
  link_to "$folder" "$BUILD/duckdb"
}

install_python() {
  "$ENVIRONMENT/bin/python" -m venv --system-site-packages "$1"
  "$1/bin/python" -m pip install --quiet --requirement "$TOOLS/requirements.txt"
}

setup_python() {
  local folder
  folder=$TARN_CACHE/venv-$(key_of "$ENVIRONMENT" "$(list_of "$TOOLS/requirements.txt")")
  setup_env
  install_once "$folder" install_python
  link_to "$folder" "$BUILD/venv"
}

# Prints the home of the machine's JDK if it is version 17: Spark 3.5 runs on nothing newer.
machine_jdk() {
  local java settings home
  for java in "${JAVA_HOME:+$JAVA_HOME/bin/java}" "$(type -P java)"; do
    settings=$("$java" -XshowSettings:properties -version 2>&1) || continue
    home=$(sed -n 's/^ *java\.home = //p' <<<"$settings")
    if grep -q 'java\.specification\.version = 17$' <<<"$settings" && [[ -x $home/bin/javac ]]; then
      echo "$home"
      return
    fi
  done
  return 1
}

install_jars() {
  mkdir -p "$1"
  cd "$1"
  JAVA_HOME=$(realpath "$BUILD/jdk") "$BUILD/mvn" --batch-mode --quiet "$MAVEN_PLUGIN:copy" \
    -Dartifact="$2" -DoutputDirectory=. >&2
  check_sha256 hudi-*.jar "$3"
}

setup_java() {
  local jdk maven folder
  if ! jdk=$(machine_jdk); then
    folder=$TARN_CACHE/${JDK_PACKAGE/=/-}
    install_once "$folder" create_environment "$JDK_PACKAGE"
    jdk=$folder/lib/jvm
  fi
  link_to "$jdk" "$BUILD/jdk"
  if ! maven=$(type -P mvn); then
    folder=$TARN_CACHE/${MAVEN_PACKAGE/=/-}
    install_once "$folder" create_environment "$MAVEN_PACKAGE" "$JDK_PACKAGE"
    maven=$folder/bin/mvn
  fi
  link_to "$maven" "$BUILD/mvn"
  folder=$TARN_CACHE/jars-$(key_of "$HUDI_BUNDLE_SHA256")
  install_once "$folder" install_jars "$HUDI_BUNDLE" "$HUDI_BUNDLE_SHA256"
  link_to "$folder" "$BUILD/jars"
  folder=$TARN_CACHE/jars-$(key_of "$OLD_HUDI_BUNDLE_SHA256")
  install_once "$folder" install_jars "$OLD_HUDI_BUNDLE" "$OLD_HUDI_BUNDLE_SHA256"
  link_to "$folder" "$BUILD/old-jars"
}

setup_minio() {
  local folder=$TARN_CACHE/${MINIO_PACKAGE/=/-}
  install_once "$folder" create_environment "$MINIO_PACKAGE"
  link_to "$folder" "$BUILD/minio"
}

# Maven collects an artifact's dependencies only for a project.
install_artifacts() {
  local name group artifact version list=
  for name in "${@:2}"; do
    IFS=: read -r group artifact version <<<"$name"
    list+="<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
  done
  mkdir -p "$1"
  cd "$1"
  cat >pom.xml <<END
<project>
  <modelVersion>4.0.0</modelVersion><groupId>tarn</groupId><artifactId>jars</artifactId><version>1</version>
  <dependencies>$list</dependencies>
</project>
END
  JAVA_HOME=$(realpath "$BUILD/jdk") "$BUILD/mvn" --batch-mode --quiet "$MAVEN_PLUGIN:copy-dependencies" \
    -DoutputDirectory=lib >&2
}

# setup_artifacts NAME ARTIFACT...
setup_artifacts() {
  local folder
  folder=$TARN_CACHE/$1-$(key_of "${@:2}")
  setup_java
  install_once "$folder" install_artifacts "${@:2}"
  link_to "$folder" "$BUILD/$1"
}

setup_servers() {
  local package folder home=$TARN_CACHE
  # Root's tests run the databases as `nobody`, who cannot enter root's home.
  ((EUID != 0)) || home=/var/cache/tarn
  mkdir -p "$home"
  for package in "${SERVER_PACKAGES[@]}"; do
    folder=$home/${package/=/-}
    install_once "$folder" create_environment "$package"
    link_to "$folder" "$BUILD/${package%%[-=]*}"
  done
  setup_artifacts kafka "$KAFKA_ARTIFACT"
}

setup_clients() { setup_artifacts clients "${CLIENT_ARTIFACTS[@]}"; }

setup_flink() {
  setup_artifacts flink "${FLINK_ARTIFACTS[@]}"
  setup_artifacts java-format "$JAVA_FORMAT_ARTIFACT"
  setup_artifacts java-lint "$JAVA_LINT_ARTIFACT"
}

setup_hadoop() {
  setup_artifacts hadoop "${HADOOP_ARTIFACTS[@]}"
  setup_artifacts s3a "$S3A_ARTIFACT"
}

setup_paimon() { setup_artifacts paimon "${PAIMON_ARTIFACTS[@]}"; }

install_console() {
  mkdir -p "$1"
  cp "$CONSOLE"/package{,-lock}.json "$1"
  cd "$1"
  PATH=$ENVIRONMENT/bin:$PATH npm ci --loglevel=error --no-update-notifier --no-audit --no-fund --ignore-scripts >/dev/null
}

setup_console() {
  local folder
  folder=$TARN_CACHE/console-$(key_of "$(<"$CONSOLE/package-lock.json")")
  setup_env
  install_once "$folder" install_console
  link_to "$folder/node_modules" "$CONSOLE/node_modules"
}

# It needs an older pandas than the tests do.
install_sharing() {
  "$ENVIRONMENT/bin/python" -m venv --system-site-packages "$1"
  "$1/bin/python" -m pip install --quiet "$SHARING_CLIENT"
}

setup_sharing() {
  local folder
  folder=$TARN_CACHE/sharing-$(key_of "$ENVIRONMENT" "$SHARING_CLIENT")
  setup_env
  install_once "$folder" install_sharing
  link_to "$folder" "$BUILD/sharing"
}

setup_package() {
  local folder
  folder=$TARN_CACHE/package-$(key_of "${PACKAGING_TOOLS[@]}")
  install_once "$folder" create_environment "${PACKAGING_TOOLS[@]}"
  link_to "$folder" "$BUILD/package"
}

setup_browser() {
  [[ -z ${TARN_CHROMIUM:-} ]] || return 0
  [[ -z $(type -P chromium chromium-browser google-chrome) ]] || return 0
  if ((EUID == 0)) && type -P apt-get >/dev/null; then
    echo "setup: installing Chromium" >&2
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends chromium fonts-dejavu-core >/dev/null
  else
    echo "setup: the console's tests will be skipped; install Chromium, or name it in TARN_CHROMIUM" >&2
  fi
}

[[ $(uname -sm) == "Linux x86_64" ]] || die "tarn builds on Linux x86_64 only, and this is $(uname -sm)"
[[ $TARN_CACHE != *[[:space:]]* ]] || die "conda packages break in a path with a space: set TARN_CACHE to another folder"
(($#)) || set -- duckdb python java minio servers clients flink hadoop console sharing browser
for part; do
  declare -F "setup_$part" >/dev/null || die "unknown part '$part': choose from env, duckdb, python, java, minio, servers, clients, flink, hadoop, console, sharing, browser, package and paimon"
  "setup_$part"
done
