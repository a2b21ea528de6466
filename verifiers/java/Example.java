import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;

/**
 * A receiver with its nonces and event ids in a PostgreSQL table.
 *
 * <pre>
 * javac Hookwax.java Example.java
 * WEBHOOK_SECRETS=... JDBC_URL=jdbc:postgresql://... PORT=3000 ALLOW_HTTP=1 java -cp .:postgresql.jar Example
 * </pre>
 *
 * In Spring or any servlet, build the request from isSecure(), getMethod(), getRequestURI(),
 * Collections.list(getHeaders(name)) and getInputStream(), and declare no parsed request body.
 */
public final class Example implements Hookwax.Store {

  private static final String SCHEMA = """
  CREATE TABLE IF NOT EXISTS hookwax_keys (key text PRIMARY KEY, value text NOT NULL, expires timestamptz NOT NULL);
  CREATE INDEX IF NOT EXISTS hookwax_keys_expires ON hookwax_keys (expires)""";
  // The primary key lets one caller win; a row that has expired counts as absent.
  private static final String ADD = """
  INSERT INTO hookwax_keys AS old VALUES (?, ?, now() + make_interval(secs => ?))
  ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires WHERE old.expires <= now()""";
  private static final String REPLACE = """
  UPDATE hookwax_keys SET value = ?, expires = now() + make_interval(secs => ?) WHERE key = ? AND value = ?""";
  private static final String SWEEP = """
  DELETE FROM hookwax_keys WHERE key IN
    (SELECT key FROM hookwax_keys WHERE expires <= now() LIMIT 10 FOR UPDATE SKIP LOCKED)""";

  @Override
  public String add(String key, String value, Duration ttl) throws SQLException {
    try (Connection database = connect()) {
      prepare(database, SWEEP).executeUpdate();
      if (prepare(database, ADD, key, value, ttl.toSeconds()).executeUpdate() == 1) {
        return null;
      }
      var row = prepare(database, "SELECT value FROM hookwax_keys WHERE key = ?", key).executeQuery();
      if (!row.next()) {
        throw new SQLException("the key expired while it was being read");
      }
      return row.getString(1);
    }
  }

  @Override
  public void replace(String key, String expected, String value, Duration ttl) throws SQLException {
    try (Connection database = connect()) {
      prepare(database, REPLACE, value, ttl.toSeconds(), key, expected).executeUpdate();
    }
  }

  /** Take this from your application's connection pool. */
  private static Connection connect() throws SQLException {
    return DriverManager.getConnection(System.getenv("JDBC_URL"));
  }

  private static PreparedStatement prepare(Connection database, String sql, Object... values)
    throws SQLException {
    PreparedStatement statement = database.prepareStatement(sql);
    for (int index = 0; index < values.length; index++) {
      statement.setObject(index + 1, values[index]);
    }
    return statement;
  }

  private static void serve(Hookwax hookwax, HttpExchange exchange) throws IOException {
    // Only the proxy that ends TLS can reach this port, so its header can be believed.
    boolean secure = "https".equals(exchange.getRequestHeaders().getFirst("X-Forwarded-Proto"));
    var request = new Hookwax.Request(
      secure || "1".equals(System.getenv("ALLOW_HTTP")),
      exchange.getRequestMethod(),
      exchange.getRequestURI().getRawPath(),
      exchange.getRequestHeaders()::get,
      exchange.getRequestBody()
    );
    Hookwax.Answer answer = hookwax.receive(request, event -> System.out.println("handled " + event.id()));

    try (exchange) {
      byte[] body = answer.body().getBytes(StandardCharsets.UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      answer.headers().forEach(exchange.getResponseHeaders()::set);
      exchange.sendResponseHeaders(answer.status(), body.length);
      exchange.getResponseBody().write(body);
    }
  }

  public static void main(String[] arguments) throws IOException, SQLException {
    try (Connection database = connect()) {
      prepare(database, SCHEMA).execute();
    }
    List<String> secrets = List.of(System.getenv().getOrDefault("WEBHOOK_SECRETS", "").split(","));
    Hookwax hookwax = new Hookwax(secrets, "hookwax", new Example(), Clock.systemUTC());

    var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT")));
    HttpServer server = HttpServer.create(address, 0);
    server.createContext("/webhooks", exchange -> serve(hookwax, exchange));
    server.setExecutor(Executors.newFixedThreadPool(10));
    server.start();
  }
}
