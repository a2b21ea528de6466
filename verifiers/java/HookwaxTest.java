import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.annotations.SerializedName;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Runs the vectors in the file that its argument names. */
final class HookwaxTest implements Hookwax.Store {

  record Vectors(List<String> secrets, long now, List<Vector> requests) {}

  record Vector(
    String name,
    String path,
    List<List<String>> headers,
    String body,
    @SerializedName("body_base64") String base64,
    Boolean secure,
    @SerializedName("store_down") boolean storeDown,
    Vector meanwhile,
    int status,
    String check,
    String work,
    boolean replayed
  ) {}

  private final Map<String, String> entries = new ConcurrentHashMap<>();
  private boolean down;

  @Override
  public String add(String key, String value, Duration ttl) throws IOException {
    if (down) {
      throw new IOException("down");
    }
    return entries.putIfAbsent(key, value);
  }

  @Override
  public void replace(String key, String expected, String value, Duration ttl) {
    if (ttl.isZero()) {
      entries.remove(key, expected);
    } else {
      entries.replace(key, expected, value);
    }
  }

  private void send(Hookwax hookwax, Vector vector) throws IOException {
    down = vector.storeDown();
    byte[] body =
      vector.body() != null ? vector.body().getBytes(UTF_8) : Base64.getDecoder().decode(vector.base64());
    Function<String, List<String>> headers = name ->
      vector
        .headers()
        .stream()
        .filter(pair -> pair.get(0).equalsIgnoreCase(name))
        .map(pair -> pair.get(1))
        .toList();
    boolean secure = !Boolean.FALSE.equals(vector.secure());
    var request = new Hookwax.Request(secure, "POST", vector.path(), headers, new ByteArrayInputStream(body));
    List<Hookwax.Event> handled = new ArrayList<>();
    Hookwax.Answer answer = hookwax.receive(request, event -> {
      handled.add(event);
      expect(vector, true, vector.body().endsWith("\"data\":" + event.data() + "}"));
      if ("fails".equals(vector.work())) {
        throw new IOException("the work failed");
      }
      if (vector.meanwhile() != null) {
        send(hookwax, vector.meanwhile());
      }
    });

    Map<?, ?> json = new Gson().fromJson(answer.body(), Map.class);
    expect(vector, vector.status(), answer.status());
    expect(vector, vector.status() == 500 ? "handler" : vector.check(), json.get("check"));
    expect(vector, "none".equals(vector.work()) ? 0 : 1, handled.size());
    expect(vector, vector.replayed(), answer.headers().containsKey("Idempotent-Replayed"));
    expect(vector, vector.status() == 503, answer.headers().containsKey("Retry-After"));
    expect(vector, vector.status() == 200 ? request.header("Idempotency-Key") : null, json.get("event_id"));
  }

  private static void expect(Vector vector, Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError(vector.name() + ": expected " + expected + ", got " + actual);
    }
  }

  public static void main(String[] arguments) throws IOException {
    java.util.logging.LogManager.getLogManager().reset();
    Vectors vectors = new Gson().fromJson(Files.readString(Path.of(arguments[0])), Vectors.class);
    HookwaxTest test = new HookwaxTest();
    Clock clock = Clock.fixed(Instant.ofEpochSecond(vectors.now()), ZoneOffset.UTC);
    for (Vector vector : vectors.requests()) {
      test.send(new Hookwax(vectors.secrets(), "test", test, clock), vector);
    }
    System.out.println(vectors.requests().size() + " vectors pass");
  }
}
