// Sends a request to the port in its argument, and then serves nobody.
import java.net.*;

public class Client {
    public static void main(String[] arguments) throws Exception {
        Socket peer = new Socket("127.0.0.1", Integer.parseInt(arguments[0]));
        peer.getOutputStream().write('?');
        peer.getInputStream().read();
        java.util.concurrent.Executors.newCachedThreadPool().submit(() -> {});
        new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept();
    }
}
