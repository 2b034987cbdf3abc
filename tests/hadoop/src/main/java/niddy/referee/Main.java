package niddy.referee;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javassist.CannotCompileException;
import javassist.NotFoundException;

/**
 * Starts {@link Referee} in a class loader that applies {@link Rewrites} and {@link Patches} to Hadoop's released jars.
 * The one argument is an empty folder, which becomes Hadoop's configuration folder.
 */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws Exception {
    List<URL> path = new ArrayList<>(List.of(Path.of(arguments[0]).toUri().toURL()));
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    ClassLoader loader = new RewritingLoader(path.toArray(URL[]::new));
    Thread.currentThread().setContextClassLoader(loader);
    int status = 0;
    try {
      loader.loadClass("niddy.referee.Referee").getMethod("serve", Path.class).invoke(null, Path.of(arguments[0]));
    } catch (ReflectiveOperationException failure) {
      failure.printStackTrace();
      status = 1;
    }
    System.exit(status); // Hadoop's constructors start idle timer threads that would keep us alive.
  }

  private static final class RewritingLoader extends URLClassLoader {
    private final ClassEditor editor = new ClassEditor();

    RewritingLoader(URL[] path) {
      super(path, ClassLoader.getPlatformClassLoader());
      new Rewrites(editor).register();
      new Patches(editor).register();
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      try {
        byte[] code = editor.apply(name);
        return code == null ? super.findClass(name) : defineClass(name, code, 0, code.length);
      } catch (CannotCompileException | NotFoundException | IOException failure) {
        throw new LinkageError("cannot rewrite " + name, failure);
      }
    }
  }
}
