import com.google.protobuf.Any;
import org.apache.arrow.flight.*;
import org.apache.arrow.flight.sql.impl.FlightSql;
import org.apache.arrow.memory.RootAllocator;

/**
 * Prints a query's rows as Arrow's Java client gets them. Arguments: the URL, the password and the
 * query.
 */
public class Flight {
  public static void main(String[] arguments) throws Exception {
    try (FlightClient client =
        FlightClient.builder(new RootAllocator(), new Location(arguments[0])).build()) {
      CallOption login = client.authenticateBasicToken("admin", arguments[1]).get();
      byte[] command =
          Any.pack(FlightSql.CommandStatementQuery.newBuilder().setQuery(arguments[2]).build())
              .toByteArray();
      FlightInfo info = client.getInfo(FlightDescriptor.command(command), login);
      try (FlightStream rows = client.getStream(info.getEndpoints().get(0).getTicket(), login)) {
        while (rows.next()) System.out.print(rows.getRoot().contentToTSVString());
      }
    }
  }
}
