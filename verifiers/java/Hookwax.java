import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Receives Hookwax webhooks in Java 17 or later. Copy this file into your project; it needs no library. */
public final class Hookwax {

  /**
   * @param secure whether it came over HTTPS, to you or to a proxy that you trust
   * @param path as on the request line, not decoded; or the public path, if a proxy rewrites it
   * @param headers all the values of a header, whatever the case of its name; null if it is absent
   * @param body the bytes as they arrived
   */
  public record Request(
    boolean secure,
    String method,
    String path,
    Function<String, List<String>> headers,
    InputStream body
  ) {
    /** A repeated header is joined by ", ", which none of the checks lets through. */
    String header(String name) {
      List<String> values = headers.apply(name);
      return values == null ? "" : String.join(", ", values);
    }
  }

  /** {@code data} is JSON text, for the parser of your choice. */
  public record Event(String id, String type, String occurredAt, String data) {}

  /** Send the body as application/json. */
  public record Answer(int status, String body, Map<String, String> headers) {}

  /** Expiring keys, shared by all your replicas. Each call must be atomic. */
  public interface Store {
    /** Stores the value and returns null, or returns the live value that is already there. */
    String add(String key, String value, Duration ttl) throws Exception;

    /** Replaces the value only if it is still the expected one. A ttl of zero removes the key. */
    void replace(String key, String expected, String value, Duration ttl) throws Exception;
  }

  /** Does the work. Throw a Refusal to refuse the event, or anything else to have it sent again. */
  public interface Handler {
    void handle(Event event) throws Exception;
  }

  public static final class Refusal extends Exception {

    private static final long serialVersionUID = 1;
    private final transient Answer answer;

    public Refusal(int status, String check, String detail) {
      super(detail);
      String body = "{\"status\":\"refused\",\"check\":%s,\"detail\":%s}".formatted(
        quote(check),
        quote(detail)
      );
      answer = new Answer(status, body, status == 503 ? Map.of("Retry-After", "10") : Map.of());
    }
  }

  private static final int MAX_BODY_BYTES = 2 * 1024 * 1024;
  private static final Duration WINDOW = Duration.ofMinutes(5);
  /** How long an event id is kept. It must cover the latest replay of a dead letter. */
  private static final Duration REMEMBER = Duration.ofDays(30);
  /** How long a crashed handler blocks its event. A running one keeps renewing its claim. */
  private static final Duration CLAIM = Duration.ofMinutes(1);

  private static final System.Logger LOG = System.getLogger("hookwax");
  private static final ScheduledExecutorService RENEWALS = Executors.newSingleThreadScheduledExecutor(
    task -> {
      Thread thread = new Thread(task, "hookwax-renewals");
      thread.setDaemon(true);
      return thread;
    }
  );

  private final List<String> secrets;
  private final String namespace;
  private final Store store;
  private final Clock clock;

  /**
   * @param secrets more than one while a secret is being rotated
   * @param namespace keeps receivers that share a store apart
   */
  public Hookwax(List<String> secrets, String namespace, Store store, Clock clock) {
    if (secrets.isEmpty() || secrets.stream().anyMatch(secret -> secret == null || secret.isEmpty())) {
      throw new IllegalArgumentException("a webhook secret is unset or empty");
    }
    this.secrets = List.copyOf(secrets);
    this.namespace = namespace;
    this.store = store;
    this.clock = clock;
  }

  /** All the checks, in order, around the work. */
  public Answer receive(Request request, Handler handler) throws IOException {
    try {
      require(request.secure(), 403, "https", "HTTPS is required");
      byte[] body = request.body().readNBytes(MAX_BODY_BYTES + 1);
      require(body.length <= MAX_BODY_BYTES, 413, "size", "the body is over " + MAX_BODY_BYTES + " bytes");
      String path = request.path().split("\\?", 2)[0];
      String nonce = authenticate(request, path, body);
      String seen = add(namespace + ":nonce:" + nonce, "seen", WINDOW.multipliedBy(2).plusMinutes(1));
      require(seen == null, 401, "nonce", "this nonce was used before");
      Event event = readEvent(body);
      // This header is not signed, so it may only repeat what the body says.
      boolean agrees = request.header("Idempotency-Key").equals(event.id());
      require(agrees, 400, "idempotency_key", "Idempotency-Key must equal event_id");
      String hash = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(body));
      return handleOnce(event, handler, namespace + ":event:" + path + " " + event.id(), hash, nonce);
    } catch (Refusal refusal) {
      return refusal.answer;
    } catch (GeneralSecurityException impossible) {
      throw new IllegalStateException("every JDK has SHA-256", impossible);
    }
  }

  private String authenticate(Request request, String path, byte[] body)
    throws Refusal, GeneralSecurityException {
    String timestamp = signedHeader(request, "X-Timestamp", "[0-9]{1,15}");
    String nonce = signedHeader(request, "X-Nonce", "[!-~]{1,128}");
    byte[] signature = HexFormat.of().parseHex(signedHeader(request, "X-Signature", "\\p{XDigit}{64}"));

    long skew = Math.abs(clock.instant().getEpochSecond() - Long.parseLong(timestamp));
    require(skew <= WINDOW.toSeconds(), 401, "timestamp", "the timestamp is " + skew + " s from this clock");

    for (String secret : secrets) {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(secret.getBytes(UTF_8), "HmacSHA256"));
      mac.update(String.join("\n", request.method(), path, timestamp, nonce, "").getBytes(UTF_8));
      if (MessageDigest.isEqual(mac.doFinal(body), signature)) {
        return nonce;
      }
    }
    String hint = "check the path, the raw body and the secret, where a final newline counts";
    throw new Refusal(401, "signature", "the signature does not match for " + path + ": " + hint);
  }

  private Answer handleOnce(Event event, Handler handler, String key, String hash, String nonce)
    throws Refusal {
    // A record is "HASH working NONCE" while the work runs, then "HASH STATUS RESPONSE".
    String claim = hash + " working " + nonce;
    String existing = add(key, claim, CLAIM);
    if (existing != null) {
      String[] parts = existing.split(" ", 3);
      require(parts[0].equals(hash), 422, "conflict", "this event_id came with another body");
      require(!"working".equals(parts[1]), 503, "in_progress", "this event is being handled");
      return new Answer(Integer.parseInt(parts[1]), parts[2], Map.of("Idempotent-Replayed", "true"));
    }
    long period = CLAIM.toSeconds() / 3;
    Runnable renew = () -> replace(key, claim, claim, CLAIM);
    var renewal = RENEWALS.scheduleWithFixedDelay(renew, period, period, TimeUnit.SECONDS);
    try {
      handler.handle(event);
    } catch (Exception error) {
      replace(key, claim, claim, Duration.ZERO);
      LOG.log(System.Logger.Level.ERROR, "the webhook's work failed", error);
      throw error instanceof Refusal refusal ? refusal : new Refusal(500, "handler", "the work failed");
    } finally {
      renewal.cancel(false);
    }
    String response = "{\"status\":\"accepted\",\"event_id\":" + quote(event.id()) + "}";
    replace(key, claim, hash + " 200 " + response, REMEMBER);
    return new Answer(200, response, Map.of());
  }

  private String add(String key, String value, Duration ttl) throws Refusal {
    try {
      return store.add(key, value, ttl);
    } catch (Exception error) {
      LOG.log(System.Logger.Level.ERROR, "the webhook store failed", error);
      throw new Refusal(503, "store", "the store is unavailable");
    }
  }

  /** By now the work has begun, and failing the request could only make it happen twice. */
  private void replace(String key, String expected, String value, Duration ttl) {
    try {
      store.replace(key, expected, value, ttl);
    } catch (Exception error) {
      LOG.log(System.Logger.Level.ERROR, "the webhook store failed", error);
    }
  }

  private static String signedHeader(Request request, String name, String pattern) throws Refusal {
    String value = request.header(name);
    require(value.matches(pattern), 401, "headers", name + " is missing, repeated or malformed");
    return value;
  }

  private static Event readEvent(byte[] body) throws Refusal {
    String expected = "expected JSON with event_id, event_type, occurred_at and data";
    try {
      Map<String, String> raw = Json.members(UTF_8.newDecoder().decode(ByteBuffer.wrap(body)).toString());
      require(
        raw.keySet().equals(Set.of("event_id", "event_type", "occurred_at", "data")),
        400,
        "envelope",
        expected
      );
      String id = Json.text(raw.get("event_id"));
      require(id.matches("[!-~]{1,255}"), 400, "envelope", expected);
      return new Event(
        id,
        Json.text(raw.get("event_type")),
        Json.text(raw.get("occurred_at")),
        raw.get("data")
      );
    } catch (CharacterCodingException | IllegalArgumentException error) {
      throw new Refusal(400, "envelope", expected);
    }
  }

  private static void require(boolean passed, int status, String check, String detail) throws Refusal {
    if (!passed) {
      throw new Refusal(status, check, detail);
    }
  }

  private static String quote(String text) {
    return '"' + text.replaceAll("[\"\\\\]", "\\\\$0").replaceAll("\\p{Cntrl}", " ") + '"';
  }

  /** The JDK has no JSON parser. This one checks the syntax and splits the outermost object. */
  private static final class Json {

    private static final String SPACE = "[ \\t\\r\\n]*+";
    private static final String STRING =
      "\"(?:[^\"\\\\\\x00-\\x1f]++|\\\\[\"\\\\/bfnrt]|\\\\u\\p{XDigit}{4})*+\"";
    private static final String NUMBER = "-?(?:0|[1-9]\\d*+)(?:\\.\\d++)?(?:[eE][+-]?\\d++)?";
    private static final Pattern TOKEN = Pattern.compile(
      SPACE + "(" + STRING + "|" + NUMBER + "|true|false|null|[\\[\\]{}:,]|\\z)"
    );
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u(....)|(.))");

    private final Map<String, String> members = new HashMap<>();
    private final String source;
    private final Matcher token;
    private int end;

    private Json(String source) {
      this.source = source;
      token = TOKEN.matcher(source);
    }

    static Map<String, String> members(String source) {
      Json json = new Json(source);
      json.value(json.next(), 0);
      expect(json.next().isEmpty());
      return json.members;
    }

    static String text(String raw) {
      expect(raw.startsWith("\"") && raw.length() > 2);
      return ESCAPE.matcher(raw.substring(1, raw.length() - 1)).replaceAll(escape -> {
        char plain =
          escape.group(1) != null
            ? (char) Integer.parseInt(escape.group(1), 16)
            : "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(escape.group(2)));
        return Matcher.quoteReplacement(String.valueOf(plain));
      });
    }

    private void value(String first, int depth) {
      expect(depth < 256 && !"]}:,".contains(first));
      boolean object = "{".equals(first);
      if (!object && !"[".equals(first)) {
        return;
      }
      String close = object ? "}" : "]";
      String item = next();
      if (item.equals(close)) {
        return;
      }
      for (; ; item = next()) {
        expect(!object || (item.startsWith("\"") && ":".equals(next())));
        int start = end;
        value(object ? next() : item, depth + 1);
        if (object && depth == 0) {
          members.put(text(item), source.substring(start, end).strip());
        }
        String after = next();
        if (after.equals(close)) {
          return;
        }
        expect(",".equals(after));
      }
    }

    /** The next token, or an empty string at the end. */
    private String next() {
      expect(token.region(end, source.length()).lookingAt());
      end = token.end();
      return token.group(1);
    }

    private static void expect(boolean valid) {
      if (!valid) {
        throw new IllegalArgumentException("not JSON");
      }
    }
  }
}
