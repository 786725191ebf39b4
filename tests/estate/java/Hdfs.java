import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.minikdc.MiniKdc;

/**
 * Hadoop's mini-cluster in a folder: two name nodes, or with "kerberos" one and a KDC. It writes
 * its clients' hdfs-site.xml there, and obeys the lines "failover" and "crash".
 */
public final class Hdfs {
  private Hdfs() {}

  private static void secure(File folder, Configuration settings) throws Exception {
    Properties properties = MiniKdc.createConf();
    properties.setProperty(MiniKdc.KDC_BIND_ADDRESS, "127.0.0.1");
    MiniKdc kdc = new MiniKdc(properties, folder);
    kdc.start();
    File keytab = new File(folder, "servers.keytab");
    kdc.createPrincipal(keytab, "hdfs/localhost", "HTTP/localhost");
    kdc.createPrincipal(new File(folder, "user.keytab"), "tester");
    Files.writeString(
        new File(folder, "client.conf").toPath(),
        String.format(
            "[libdefaults]%ndefault_realm = %s%nudp_preference_limit = 1%nrdns ="
                + " false%ndns_canonicalize_hostname = false%nqualify_shortname ="
                + " \"\"%ndns_lookup_kdc = false%n[realms]%n%1$s = {%nkdc = 127.0.0.1:%d%n}%n",
            kdc.getRealm(), kdc.getPort()));
    settings.set("hadoop.security.authentication", "kerberos");
    for (String node : new String[] {"namenode", "datanode"}) {
      settings.set("dfs." + node + ".kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
      settings.set("dfs." + node + ".keytab.file", keytab.getPath());
    }
    settings.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    settings.set("dfs.web.authentication.kerberos.keytab", keytab.getPath());
    settings.set(
        "hadoop.http.filter.initializers", "org.apache.hadoop.hdfs.web.AuthFilterInitializer");
    settings.set("hadoop.http.authentication.type", "kerberos");
    settings.set(
        "hadoop.http.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    settings.set("hadoop.http.authentication.kerberos.keytab", keytab.getPath());
    settings.setBoolean("dfs.block.access.token.enable", true);
    settings.setBoolean("ignore.secure.ports.for.testing", true);
  }

  private static void describe(MiniDFSCluster cluster, File file) throws Exception {
    Configuration client = new Configuration(false);
    client.set("dfs.nameservices", "estate");
    client.set("dfs.ha.namenodes.estate", cluster.getNumNameNodes() == 1 ? "n0" : "n0,n1");
    client.set("dfs.replication", "1");
    client.set(
        "dfs.client.failover.proxy.provider.estate",
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider");
    for (int i = 0; i < cluster.getNumNameNodes(); i++) {
      client.set(
          "dfs.namenode.rpc-address.estate.n" + i, "localhost:" + cluster.getNameNodePort(i));
      client.set(
          "dfs.namenode.http-address.estate.n" + i,
          "localhost:" + cluster.getNameNode(i).getHttpAddress().getPort());
    }
    try (OutputStream out = Files.newOutputStream(file.toPath())) {
      client.writeXml(out);
    }
  }

  public static void main(String[] arguments) throws Exception {
    File folder = new File(arguments[0]);
    boolean isSecure = arguments.length > 1;
    Configuration settings = new HdfsConfiguration();
    settings.setBoolean("dfs.permissions.enabled", false);
    settings.set("dfs.datanode.hostname", "localhost");
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(settings, new File(folder, "data"));
    if (isSecure) {
      secure(folder, settings);
    } else {
      builder.nnTopology(MiniDFSNNTopology.simpleHATopology());
    }
    MiniDFSCluster cluster = builder.numDataNodes(1).build();
    int active = 0;
    if (!isSecure) {
      cluster.transitionToActive(active);
    }
    describe(cluster, new File(folder, "hdfs-site.xml"));
    System.out.println("ready");
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String order = orders.readLine(); order != null; order = orders.readLine()) {
      if (order.equals("crash")) {
        cluster.shutdownNameNode(active);
      } else {
        cluster.transitionToStandby(active);
      }
      cluster.transitionToActive(1 - active);
      if (order.equals("crash")) {
        cluster.restartNameNode(active, false);
      }
      active = 1 - active;
      System.out.println("ready");
    }
    Runtime.getRuntime().halt(0);
  }
}
