import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.Map;
import javax.servlet.DispatcherType;
import org.apache.hadoop.security.token.delegation.web.DelegationTokenAuthenticationFilter;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.DefaultServlet;
import org.eclipse.jetty.servlet.ServletContextHandler;

/**
 * The part of a KMS that issues, renews and cancels tokens, which is a filter of Hadoop's own.
 * Its arguments are its principal and its keytab.
 */
public class TokenServer {
  public static void main(String[] arguments) throws Exception {
    var context = new ServletContextHandler(null, "/kms");
    context.addServlet(DefaultServlet.class, "/");
    context
        .addFilter(DelegationTokenAuthenticationFilter.class, "/*", EnumSet.of(DispatcherType.REQUEST))
        .setInitParameters(
            Map.of(
                "type", "kerberos",
                "kerberos.principal", arguments[0],
                "kerberos.keytab", arguments[1],
                "kerberos.name.rules", "RULE:[2:$1](rm)s/.*/yarn/ DEFAULT",
                "delegation-token.token-kind", "kms-dt",
                "delegation-token.renew-interval.sec", "10"));
    var server = new Server(new InetSocketAddress("127.0.0.1", 9600));
    server.setHandler(context);
    server.start();
  }
}
