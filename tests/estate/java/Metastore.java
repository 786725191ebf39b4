import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Hive's own metastore. Its usual launcher listens on every interface, and this one on loopback.
 */
public final class Metastore {
  private Metastore() {}

  public static void main(String[] arguments) throws Exception {
    HiveConf settings = new HiveConf(HiveMetaStore.HMSHandler.class);
    IHMSHandler handler =
        RetryingHMSHandler.getProxy(
            settings, new HiveMetaStore.HMSHandler("test", settings, false), false);
    TServerSocket socket =
        new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    System.out.println("ready " + socket.getServerSocket().getLocalPort());
    new TThreadPoolServer(
            new TThreadPoolServer.Args(socket)
                .transportFactory(new TUGIContainingTransport.Factory())
                .processor(new TUGIBasedProcessor<>(handler)))
        .serve();
  }
}
