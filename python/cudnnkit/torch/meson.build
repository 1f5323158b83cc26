foreach file : ['__init__.py', '_attention.py', '_operators.py', '_plans.py', '_products.py', '_switches.py', '_transformers.py']
  package += fs.copyfile(
    file,
    kwargs: install_in_package + {'install_dir': install_in_package['install_dir'] / 'torch'},
  )
endforeach
